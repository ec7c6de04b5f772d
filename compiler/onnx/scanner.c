/* Splits ONNX's text syntax into tokens, and gives their values. Nothing depends on the locale. */
#include "compiler/onnx/scanner.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LONGEST_NUMBER 1100 /* a float64 written out exactly */
#define LONGEST_TOKEN_SHOWN 40

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* The text has no NUL of its own, so one can stand for its end. */
static char peek(const scanner *self, const char *place, int offset)
{
    return self->end - place > offset ? place[offset] : '\0';
}

/* Moves past one character, counting a line for LF, CRLF or a lone CR. */
static const char *step(scanner *self, const char *place)
{
    if (*place == '\n' || (*place == '\r' && peek(self, place, 1) != '\n')) {
        self->line++;
        self->line_start = place + 1;
    }
    return place + 1;
}

static const char *skip_blanks(scanner *self, const char *place)
{
    for (bool in_comment = false; place < self->end; place = step(self, place)) {
        in_comment = *place == '#' || (in_comment && *place != '\n' && *place != '\r');
        if (!in_comment && !strchr(" \t\n\r\f\v", *place))
            break;
    }
    return place;
}

static const char *skip_word(const scanner *self, const char *place)
{
    while (is_letter(peek(self, place, 0)) || is_digit(peek(self, place, 0)))
        place++;
    return place;
}

static const char *skip_digits(const scanner *self, const char *place)
{
    while (is_digit(peek(self, place, 0)))
        place++;
    return place;
}

static const char *scan_string(scanner *self, const char *place)
{
    self->token.kind = TOKEN_STRING;
    for (place++; place < self->end && *place != '"'; place = step(self, place))
        if (*place == '\\' && place + 1 < self->end)
            place++;
    if (place < self->end)
        return place + 1;
    weft_fail(self->context, WEFT_BAD_FILE, "this string has no closing quote");
    return place;
}

static const char *scan_number(scanner *self, const char *place)
{
    const char *whole_end = skip_digits(self, place);
    place = peek(self, whole_end, 0) == '.' ? skip_digits(self, whole_end + 1) : whole_end;
    if (peek(self, place, 0) == 'e' || peek(self, place, 0) == 'E') {
        int marks = peek(self, place, 1) == '+' || peek(self, place, 1) == '-' ? 2 : 1;
        if (is_digit(peek(self, place, marks)))
            place = skip_digits(self, place + marks);
    }
    self->token.kind = place == whole_end ? TOKEN_INTEGER : TOKEN_REAL;
    return place;
}

static bool is_special_real(const char *word, size_t length)
{
    static const char *const spellings[] = {"inf", "infinity", "nan"};
    for (int i = 0; i < COUNT_OF(spellings); i++)
        if (length == strlen(spellings[i]) && strncasecmp(word, spellings[i], length) == 0)
            return true;
    return false;
}

/* Sets the token's kind, and gives its end. */
static const char *scan_token(scanner *self, const char *start)
{
    if (*start == '"')
        return scan_string(self, start);
    const char *body = *start == '-' || *start == '+' ? start + 1 : start;
    if (is_digit(peek(self, body, 0)) ||
        (peek(self, body, 0) == '.' && is_digit(peek(self, body, 1))))
        return scan_number(self, body);
    const char *word_end = skip_word(self, body);
    if (word_end > body && (body == start || is_special_real(body, (size_t)(word_end - body)))) {
        self->token.kind = body == start ? TOKEN_WORD : TOKEN_REAL;
        return word_end;
    }
    self->token.kind = TOKEN_SYMBOL;
    return start + 1;
}

void scanner_advance(scanner *self)
{
    if (context_failed(self->context))
        return;
    const char *start = skip_blanks(self, self->token.start + self->token.length);
    self->token = (token){TOKEN_END, start, 0, self->line, self->line_start};
    if (start < self->end)
        self->token.length = (size_t)(scan_token(self, start) - start);
}

void scanner_start(scanner *self, draft_model *draft, const char *text, size_t length)
{
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    const char *start = length >= 3 && memcmp(text, byte_order_mark, 3) == 0 ? text + 3 : text;
    *self = (scanner){.draft = draft,
                      .context = draft->context,
                      .token = {.start = start, .line = 1, .line_start = start},
                      .end = text + length,
                      .line = 1,
                      .line_start = start};
    if (memchr(text, '\0', length))
        weft_fail(self->context, WEFT_BAD_FILE,
                  "the file has NUL bytes, so it is not UTF-8 text; save it as UTF-8, not UTF-16, "
                  "or name it .onnx if it is a binary model");
    scanner_advance(self);
}

void scanner_locate_error(const scanner *self, const char *file_name)
{
    int column = 1;
    for (const char *place = self->token.line_start; place < self->token.start; place++)
        column += (*place & 0xC0) != 0x80;
    context_locate_error(self->context, "%s:%d:%d", file_name, self->token.line, column);
}

static const char *describe_token(const scanner *self)
{
    const token *found = &self->token;
    if (found->kind == TOKEN_END)
        return "the end of the file";
    if (found->kind == TOKEN_STRING)
        return "a string";
    unsigned char first = (unsigned char)*found->start;
    if (first > '~')
        return weft_format(self->context,
                           "a character that is not ASCII (byte 0x%02X); use plain spaces, quotes "
                           "and minus signs, and put such a name in double quotes",
                           first);
    if (first < ' ')
        return weft_format(self->context, "the control character 0x%02X", first);
    if (first == '/' && (peek(self, found->start, 1) == '/' || peek(self, found->start, 1) == '*'))
        return "'/'; a comment starts with '#'";
    int length = found->length < LONGEST_TOKEN_SHOWN ? (int)found->length : LONGEST_TOKEN_SHOWN;
    return weft_format(self->context, "'%.*s'", length, found->start);
}

void scanner_refuse(scanner *self, const char *what)
{
    if (!context_failed(self->context))
        weft_fail(self->context, WEFT_BAD_FILE, "expected %s, but found %s", what,
                  describe_token(self));
}

bool at_kind(const scanner *self, token_kind kind)
{
    return self->token.kind == kind && !context_failed(self->context);
}

bool at_symbol(const scanner *self, char symbol)
{
    return at_kind(self, TOKEN_SYMBOL) && *self->token.start == symbol;
}

bool at_word(const scanner *self, const char *word)
{
    return at_kind(self, TOKEN_WORD) && self->token.length == strlen(word) &&
           memcmp(self->token.start, word, self->token.length) == 0;
}

bool at_name(const scanner *self)
{
    return at_kind(self, TOKEN_WORD) || at_kind(self, TOKEN_STRING);
}

bool at_number(const scanner *self)
{
    return at_kind(self, TOKEN_INTEGER) || at_kind(self, TOKEN_REAL) ||
           (at_kind(self, TOKEN_WORD) && is_special_real(self->token.start, self->token.length));
}

bool accept_symbol(scanner *self, char symbol)
{
    bool is_there = at_symbol(self, symbol);
    if (is_there)
        scanner_advance(self);
    return is_there;
}

void expect_symbol(scanner *self, char symbol)
{
    if (!accept_symbol(self, symbol))
        scanner_refuse(self, (const char[]){'\'', symbol, '\'', '\0'});
}

bool list_continues(scanner *self, int64_t index, char close)
{
    if (index > 0 && !accept_symbol(self, ',') && !at_symbol(self, close))
        scanner_refuse(self, weft_format(self->context, "',' or '%c'", close));
    return !accept_symbol(self, close) && !context_failed(self->context);
}

/* The text need not end in a NUL, which the C library's conversions need. */
static bool copy_number(scanner *self, char digits[LONGEST_NUMBER + 1])
{
    if (self->token.length > LONGEST_NUMBER) {
        weft_fail(self->context, WEFT_BAD_FILE, "this number has more than %d characters",
                  LONGEST_NUMBER);
        return false;
    }
    memcpy(digits, self->token.start, self->token.length);
    digits[self->token.length] = '\0';
    errno = 0;
    return true;
}

static void refuse_range(scanner *self, weft_type type)
{
    weft_fail(self->context, WEFT_BAD_FILE, "%s does not fit in %s", describe_token(self),
              weft_type_name(type));
}

int64_t token_integer(scanner *self, weft_type type)
{
    char digits[LONGEST_NUMBER + 1];
    if (!at_kind(self, TOKEN_INTEGER)) {
        scanner_refuse(self, "an integer");
        return 0;
    }
    if (!copy_number(self, digits))
        return 0;
    bool is_unsigned = type == WEFT_U64 && *digits != '-';
    int64_t value = is_unsigned ? (int64_t)strtoull(digits, NULL, 10) : strtoll(digits, NULL, 10);
    if (errno == ERANGE || (type == WEFT_U64 && !is_unsigned && value < 0))
        refuse_range(self, type);
    return value;
}

double token_real(scanner *self, weft_type type)
{
    char digits[LONGEST_NUMBER + 1];
    if (!at_number(self)) {
        scanner_refuse(self, "a number");
        return 0;
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        weft_fail(self->context, WEFT_SYSTEM_ERROR, "there is not enough memory to read a number");
        return 0;
    }
    double value = 0;
    if (copy_number(self, digits)) {
        value = type == WEFT_F32 ? strtof_l(digits, NULL, plain) : strtod_l(digits, NULL, plain);
        if (errno == ERANGE && isinf(value))
            refuse_range(self, type);
    }
    freelocale(plain);
    return value;
}

int64_t expect_integer(scanner *self)
{
    int64_t value = token_integer(self, WEFT_I64);
    scanner_advance(self);
    return value;
}

const char *expect_name(scanner *self, const char *what)
{
    if (!at_name(self)) {
        scanner_refuse(self, what);
        return "";
    }
    char *text = malloc(self->token.length + 1);
    if (!text) {
        weft_fail(self->context, WEFT_SYSTEM_ERROR, "there is not enough memory to read a name");
        return "";
    }
    size_t quote = self->token.kind == TOKEN_STRING ? 1 : 0;
    size_t length = 0;
    /* As in ONNX's own parser, a backslash only takes the meaning from the next character. */
    for (size_t i = quote; i < self->token.length - quote; i++) {
        i += self->token.start[i] == '\\';
        text[length++] = self->token.start[i];
    }
    text[length] = '\0';
    const char *name = draft_text(self->draft, text);
    free(text);
    scanner_advance(self);
    return name;
}

const char *expect_string(scanner *self)
{
    if (!at_kind(self, TOKEN_STRING))
        scanner_refuse(self, "a string in double quotes");
    return expect_name(self, "a string");
}
