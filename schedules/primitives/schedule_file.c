/* Schedule files: the trace as text, and replaying such text. A line is a primitive, a stage and
 * the primitive's other arguments, with blanks between them. `#` starts a comment. */
#include "ir/expr/print.h"
#include "schedules/primitives/primitive.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_NAME "weft-schedule"

enum {
    NEWEST_VERSION = 2,
    MAX_WORDS = MAX_LOOPS + 2,
    MAX_WORD_LENGTH = 1024,
};

const char *weft_schedule_text(const weft_schedule *schedule)
{
    if (!schedule || context_failed(schedule->context))
        return NULL;
    UT_string text;
    utstring_init(&text);
    /* A file gets the oldest version that can say it, so that older releases read it too. */
    append_text(&text, FORMAT_NAME " %d\n", schedule->graph->as_of_version_1 ? NEWEST_VERSION : 1);
    FOR_EACH (const char, line, schedule->trace)
        append_text(&text, "%s\n", line);
    return finish_text(schedule->context, &text);
}

/* A line's stage, and the words after it. */
typedef struct arguments {
    weft_stage *stage;
    int count;
    const char *const *words;
} arguments;

static weft_loop *loop_argument(const arguments *line, int index)
{
    return weft_find_loop(line->stage, line->words[index]);
}

static int64_t number_argument(const arguments *line, int index)
{
    const char *word = line->words[index];
    char *end = NULL;
    errno = 0;
    long long number = strtoll(word, &end, 10);
    if (*end || errno)
        weft_fail(line->stage->context, WEFT_BAD_FILE,
                  "'%s' is not a whole number that fits 64 bits\n  loops: %s", word,
                  loop_names(line->stage, NULL));
    return number;
}

/* A position, or the name of a loop. */
static int axis_argument(const arguments *line, int index)
{
    const char *word = line->words[index];
    if (word[strspn(word, "+-0123456789")])
        return weft_find_axis(line->stage, word);
    int64_t axis = number_argument(line, index);
    return axis >= 0 && axis < WEFT_MAX_RANK ? (int)axis : -1;
}

static weft_loop *place_argument(const arguments *line)
{
    return weft_find_loop(weft_find_stage(line->stage->schedule, line->words[0]), line->words[1]);
}

static void replay_split(const arguments *line)
{
    weft_loop *loop = loop_argument(line, 0);
    weft_split(loop, number_argument(line, 1), NULL, NULL);
}

static void replay_fuse(const arguments *line)
{
    weft_loop *outer = loop_argument(line, 0);
    weft_fuse(outer, loop_argument(line, 1), NULL);
}

static void replay_reorder(const arguments *line)
{
    weft_loop *loops[MAX_WORDS];
    for (int i = 0; i < line->count; i++)
        loops[i] = loop_argument(line, i);
    weft_reorder(line->count, loops);
}

static void replay_tile(const arguments *line)
{
    weft_loop *y = loop_argument(line, 0);
    weft_loop *x = loop_argument(line, 1);
    int64_t y_factor = number_argument(line, 2);
    weft_tile(y, x, y_factor, number_argument(line, 3), NULL);
}

/* The position of the word among two, or 0 after an error. */
static int choice_argument(const arguments *line, int index, const char *first, const char *second)
{
    const char *word = line->words[index];
    if (strcmp(word, first) != 0 && strcmp(word, second) != 0)
        weft_fail(line->stage->context, WEFT_BAD_FILE, "expected '%s' or '%s', not '%s'", first,
                  second, word);
    return strcmp(word, second) == 0;
}

static void replay_bind(const arguments *line)
{
    weft_loop *loop = loop_argument(line, 0);
    weft_bind(loop,
              choice_argument(line, 1, "groups", "items") ? WEFT_WORK_ITEMS : WEFT_WORK_GROUPS);
}

static void replay_store_in(const arguments *line)
{
    weft_store_in(line->stage,
                  choice_argument(line, 0, "local", "texture") ? WEFT_TEXTURE : WEFT_LOCAL_MEMORY);
}

static void replay_rfactor(const arguments *line)
{
    weft_rfactor(loop_argument(line, 0), NULL);
}

static void replay_fuse_post_ops(const arguments *line)
{
    weft_stage *stage = line->stage;
    weft_fuse_post_ops(stage,
                       line->count ? weft_find_stage(stage->schedule, line->words[0]) : NULL);
}

static void replay_compute_at(const arguments *line)
{
    weft_compute_at(line->stage, place_argument(line));
}

static void replay_store_at(const arguments *line)
{
    weft_store_at(line->stage, place_argument(line));
}

static void replay_store_as(const arguments *line)
{
    int order[MAX_WORDS];
    for (int i = 0; i < line->count; i++)
        order[i] = axis_argument(line, i);
    weft_store_as(line->stage, line->count, order);
}

static void replay_store_blocked(const arguments *line)
{
    int axis = axis_argument(line, 0);
    weft_store_blocked(line->stage, axis, number_argument(line, 1));
}

static void replay_choose(const arguments *line)
{
    weft_choose(line->stage, line->words[0]);
}

static void replay_cache_read(const arguments *line)
{
    weft_cache_read(line->stage, line->words[0], NULL);
}

static void replay_prefetch(const arguments *line)
{
    weft_loop *loop = loop_argument(line, 0);
    weft_prefetch(loop, line->words[1], number_argument(line, 2));
}

static void replay_prefetch_evenly(const arguments *line)
{
    weft_prefetch_evenly(line->stage, line->words[0], number_argument(line, 1));
}

static void replay_defaults(const arguments *line)
{
    weft_context *context = line->stage->context;
    if (line->count && (line->count == 1 || strcmp(line->words[0], "except") != 0))
        weft_fail(context, WEFT_BAD_FILE, "expected 'defaults STAGE [except PRIMITIVE...]'");
    const char *except = NULL;
    for (int i = 1; i < line->count; i++)
        except = weft_format(context, "%s%s ", except ? except : "", line->words[i]);
    weft_apply_defaults(line->stage, except);
}

/* One of the three functions is set. */
typedef struct directive {
    const char *name;
    const char *usage; /* after the stage */
    int least;
    int most;
    void (*replay)(const arguments *line);
    weft_status (*on_stage)(weft_stage *stage);
    weft_status (*on_loop)(weft_loop *loop);
} directive;

static const directive directives[] = {
    {"split", " LOOP FACTOR", 2, 2, .replay = replay_split},
    {"fuse", " OUTER INNER", 2, 2, .replay = replay_fuse},
    {"reorder", " LOOP...", 1, MAX_LOOPS, .replay = replay_reorder},
    {"tile", " Y X Y_FACTOR X_FACTOR", 4, 4, .replay = replay_tile},
    {"subtotal", " LOOP", 1, 1, .on_loop = weft_subtotal},
    {"unroll", " LOOP", 1, 1, .on_loop = weft_unroll},
    {"vectorize", " LOOP", 1, 1, .on_loop = weft_vectorize},
    {"dot", " LOOP", 1, 1, .on_loop = weft_dot},
    {"parallel", " LOOP", 1, 1, .on_loop = weft_parallel},
    {"bind", " LOOP groups|items", 2, 2, .replay = replay_bind},
    {"rfactor", " LOOP", 1, 1, .replay = replay_rfactor},
    {"inline", "", 0, 0, .on_stage = weft_inline},
    {"fuse_post_ops", " [READER]", 0, 1, .replay = replay_fuse_post_ops},
    {"compute_at", " STAGE LOOP", 2, 2, .replay = replay_compute_at},
    {"store_at", " STAGE LOOP", 2, 2, .replay = replay_store_at},
    {"store_as", " AXIS...", 0, WEFT_MAX_RANK, .replay = replay_store_as},
    {"store_blocked", " AXIS BLOCK", 2, 2, .replay = replay_store_blocked},
    {"store_in", " local|texture", 1, 1, .replay = replay_store_in},
    {"choose", " FORM", 1, 1, .replay = replay_choose},
    {"cache_read", " TENSOR", 1, 1, .replay = replay_cache_read},
    {"prefetch", " LOOP TENSOR DISTANCE", 3, 3, .replay = replay_prefetch},
    {"prefetch_evenly", " TENSOR DISTANCE", 2, 2, .replay = replay_prefetch_evenly},
    {"store_nontemporal", "", 0, 0, .on_stage = weft_store_nontemporal},
    {"offload", "", 0, 0, .on_stage = weft_offload},
    {"no_offload", "", 0, 0, .on_stage = weft_no_offload},
    {"keep", "", 0, 0, .on_stage = weft_keep},
    {"defaults", " [except PRIMITIVE...]", 0, MAX_LOOPS, .replay = replay_defaults},
};

static const directive *find_directive(weft_context *context, const char *name)
{
    for (int i = 0; i < COUNT_OF(directives); i++)
        if (strcmp(directives[i].name, name) == 0)
            return &directives[i];
    const char *names = directives[0].name;
    for (int i = 1; i < COUNT_OF(directives); i++)
        names = weft_format(context, "%s, %s", names, directives[i].name);
    weft_fail(context, WEFT_BAD_FILE, "there is no primitive '%s'\n  primitives: %s", name, names);
    return NULL;
}

void check_primitive_name(weft_context *context, const char *name)
{
    find_directive(context, name);
}

static void replay_step(weft_schedule *schedule, int count, const char *const *words)
{
    weft_context *context = schedule->context;
    const directive *known = find_directive(context, words[0]);
    arguments line = {count > 1 ? weft_find_stage(schedule, words[1]) : NULL, count - 2, words + 2};
    if (!known || context_failed(context))
        return;
    if (!line.stage || line.count < known->least || line.count > known->most)
        weft_fail(context, WEFT_BAD_FILE, "expected '%s STAGE%s'%s%s", known->name, known->usage,
                  line.stage ? "\n  loops: " : "", line.stage ? loop_names(line.stage, NULL) : "");
    else if (known->on_stage)
        known->on_stage(line.stage);
    else if (known->on_loop)
        known->on_loop(loop_argument(&line, 0));
    else
        known->replay(&line);
}

static void read_header(weft_schedule *schedule, int count, const char *const *words)
{
    weft_context *context = schedule->context;
    const weft_graph *graph = schedule->graph;
    if (count != 2 || strcmp(words[0], FORMAT_NAME) != 0)
        weft_fail(context, WEFT_BAD_FILE,
                  "a schedule file starts with the line '" FORMAT_NAME " 1' or '" FORMAT_NAME
                  " 2'");
    else if (strcmp(words[1], "1") != 0 && strcmp(words[1], "2") != 0)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "the file has format version '%s', but this release of weft reads up to %d",
                  words[1], NEWEST_VERSION);
    else if (*words[1] == '1' && graph->as_of_version_1 && !schedule->trace.count)
        restart_schedule(schedule, graph->as_of_version_1(graph->model));
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\f' || letter == '\v';
}

static int split_words(weft_context *context, const char *at, const char *end, const char **words)
{
    int count = 0;
    while (at < end && *at != '#' && !context_failed(context)) {
        const char *start = at;
        while (at < end && *at != '#' && !is_blank(*at))
            at++;
        if (at == start)
            at++;
        else if (memchr(start, '\0', (size_t)(at - start)))
            weft_fail(context, WEFT_BAD_FILE, "the line has a NUL byte; save the file as UTF-8");
        else if (count == MAX_WORDS || at - start > MAX_WORD_LENGTH)
            weft_fail(context, WEFT_BAD_FILE, "a line has at most %d words, of %d bytes each",
                      MAX_WORDS, MAX_WORD_LENGTH);
        else
            words[count++] = weft_format(context, "%.*s", (int)(at - start), start);
    }
    return context_failed(context) ? 0 : count;
}

bool try_trace_step(weft_schedule *schedule, const char *line)
{
    weft_context *context = schedule->context;
    const char *words[MAX_WORDS];
    int count = split_words(context, line, line + strlen(line), words);
    if (!count)
        return false;
    replay_step(schedule, count, words);
    weft_status status = weft_context_status(context);
    if (status == WEFT_ILLEGAL_SCHEDULE)
        weft_clear_error(context);
    return status == WEFT_OK;
}

weft_status weft_replay(weft_schedule *schedule, const char *text, size_t length,
                        const char *file_name)
{
    if (!schedule || context_failed(schedule->context))
        return weft_context_status(schedule ? schedule->context : NULL);
    weft_context *context = schedule->context;
    if (!text)
        return weft_fail(context, WEFT_BAD_ARGUMENT, "weft_replay: the text is NULL");
    const char *end = text + length;
    const char *at = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
    bool has_header = false;
    size_t number = 0;
    while (at < end && !context_failed(context)) {
        const char *start = at;
        while (at < end && *at != '\n' && *at != '\r')
            at++;
        const char *words[MAX_WORDS];
        int count = split_words(context, start, at, words);
        if (count && has_header)
            replay_step(schedule, count, words);
        else if (count)
            read_header(schedule, count, words);
        has_header |= count > 0;
        at += at + 1 < end && at[0] == '\r' && at[1] == '\n' ? 2 : at < end;
        number++;
    }
    if (!has_header)
        read_header(schedule, 0, NULL);
    context_locate_error(context, "%s:%zu", file_name ? file_name : "schedule",
                         number ? number : 1);
    return weft_context_status(context);
}
