/* The printer of lowered code as C. What differs between the dialects of C is data.
 *
 * One printer makes one source file. Functions and constants are printed into its body, and
 * c_finish puts the headers and the helper functions that they turned out to need in front. */
#ifndef WEFT_CODEGEN_C_PRINTER_H
#define WEFT_CODEGEN_C_PRINTER_H

#include "ir/loops/module.h"
#include "targets/target.h"

typedef struct c_printer c_printer;

/* How tightly a text binds. It is coarser than C's grammar, so that parentheses also stand wherever
 * a compiler would suggest them. */
typedef enum c_binding {
    BINDS_LOOSELY,
    BINDS_AS_CONJUNCTION,
    BINDS_AS_COMPARISON,
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_AS_PREFIX,
    BINDS_AS_NAME,
} c_binding;

/* An expression in C. Its type is never WEFT_INDEX, but the integer that holds the index. */
typedef struct c_value {
    const char *text;
    c_binding binding;
    weft_type type;
    int lanes;
} c_value;

typedef struct c_dialect {
    const char *types[WEFT_INDEX];    /* a vector's type is its element's with the lanes after it */
    const char *literals[WEFT_INDEX]; /* what comes before a 64-bit integer's digits, if anything */
    const char *literal_ends[WEFT_INDEX]; /* what comes after a number's digits, if anything */
    const char *math_header;              /* or NULL if its functions are built in */
    const char *float_function_suffix;    /* "f", for sqrtf */
    /* For what C99 lacks. Each may be NULL, or decline by giving no text or false. */
    c_value (*translate_expr)(c_printer *printer, weft_expr *expr);
    bool (*print_statement)(c_printer *printer, const statement *code);
    /* Whether an index that its bounds do not keep within 32 bits gets no more than that. */
    bool (*narrows)(const c_printer *printer, const weft_expr *index);
} c_dialect;

extern const c_dialect c99_dialect;

struct c_printer {
    weft_context *context;
    const c_dialect *dialect;
    const weft_target *target;
    const char *model; /* its name, which starts the name of each function */
    UT_string body;
    UT_string helpers;
    pointer_list headers; /* interned, with their quotes or brackets */
    pointer_map globals;  /* the identifier of each kernel and constant */
    const char *helper_prefix;
    pointer_map defined; /* interned, those and the names of the helpers so far */
    int depth;           /* of indentation */

    /* Of the current function. */
    pointer_map identifiers; /* of each buffer and variable */
    pointer_map taken;       /* interned identifiers, and how often each was asked for */
    pointer_map used;        /* the variables that were printed, and the buffers that were read */
    pointer_map named;       /* the c_value of each expression that has a name in this scope */
    int temporary_count;

    /* Of the current statement. */
    pointer_map values; /* the c_value of each node so far */
    pointer_map shared; /* the nodes that it uses more than once */
};

/* printer.c */

void c_start(c_printer *printer, weft_context *context, const c_dialect *dialect,
             const weft_target *target, const char *model);
/* The file's text, after `opening`. Frees what the printer holds. */
const char *c_finish(c_printer *printer, const char *opening);
/* Forgets the local names of the function before. */
void c_start_function(c_printer *printer);
void c_line(c_printer *printer, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Prints "<start>(<items>)<end>", on several lines if one is too short. */
void c_list_line(c_printer *printer, const char *start, const pointer_list *items, const char *end);
void c_include(c_printer *printer, const char *header);
/* Puts a definition before the file's functions, unless one called `name` is there. */
void c_define(c_printer *printer, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

const char *c_type_name(const c_printer *printer, weft_type type, int lanes);
/* An identifier that is not yet in `taken`, and is put there. Its role keeps it from being a
 * keyword or a macro, whatever the user's name is. */
const char *c_unique_name(c_printer *printer, pointer_map *taken, const char *role,
                          const char *name);
const char *c_buffer_name(c_printer *printer, const buffer *storage);
const char *c_variable_name(c_printer *printer, const weft_expr *variable_expr);

/* The attribute that puts a definition in the section that `option` names, with a line end; or "".
 */
const char *c_section(const c_printer *printer, weft_target_option option);

/* expr.c */

/* Comes before a statement's expressions are translated. Translating may print declarations of
 * their shared or long parts, so it comes before the statement's own first line. */
void c_start_statement(c_printer *printer, const pointer_list *exprs);
c_value c_translate(c_printer *printer, weft_expr *expr);
/* The same for an expression that is a statement's only one. */
c_value c_translate_alone(c_printer *printer, weft_expr *expr);
/* The type that holds a lane of `expr`. */
weft_type c_type_of(const c_printer *printer, const weft_expr *expr);
c_value c_format(c_printer *printer, c_binding binding, weft_type type, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
c_value c_format_list(c_printer *printer, c_binding binding, weft_type type, int lanes,
                      const char *format, va_list arguments) __attribute__((format(printf, 5, 0)));
/* The text, in parentheses unless it binds at least as tightly as `binding`. */
const char *c_operand(const c_printer *printer, c_value value, c_binding binding);
c_value c_convert(c_printer *printer, c_value value, weft_type type);
/* Declares a constant that holds the value, and gives its name. */
c_value c_hold(c_printer *printer, c_value value);
/* Gives the expression a name that later statements use too, and appends it to `names`, unless it
 * has one. c_forget ends that. */
void c_remember(c_printer *printer, weft_expr *expr, pointer_list *names);
void c_forget(c_printer *printer, const pointer_list *names);
/* "buffer[index]" for a scalar load, whatever its predicate. */
const char *c_element(c_printer *printer, weft_expr *load);

/* number.c */

enum {
    C_NUMBER_BYTES = 48
};

c_value c_integer(c_printer *printer, weft_type type, int64_t value);
c_value c_real(c_printer *printer, weft_type type, double value);
/* The same into text[C_NUMBER_BYTES], since a model's weights are too many for the arena. */
void c_write_integer(const c_printer *printer, char *text, weft_type type, int64_t value);
void c_write_real(c_printer *printer, char *text, weft_type type, double value);

/* The fewest digits, from six on, that give a finite value back. */
void c_write_digits(char *digits, size_t size, weft_type type, double value);

/* helpers.c */

/* The name of the helper function for an operation that C has no total operator for, such as
 * "max", on one type. It is defined on first use. */
const char *c_helper(c_printer *printer, const char *operation, weft_type type);

/* statement.c */

void c_print_statement(c_printer *printer, const statement *code);
/* A loop of any kind, as a plain `for`. */
void c_print_for(c_printer *printer, const statement *code);
/* Lets a later scope have the name of a thing whose own has ended. */
void c_release_name(c_printer *printer, const void *thing);

/* vendor.c */

/* <model>_<name> for each of the module's kernels that calls a vendor's. */
void c_print_calls(c_printer *printer, const module *code, bool is_static);

/* module.c */

const char *c_kernel_name(c_printer *printer, const kernel *function);
const char *c_constant_name(c_printer *printer, const buffer *constant);
/* Puts each buffer that the kernel stores to in `written`. */
void c_find_written(const kernel *function, pointer_map *written);
void c_print_constant(c_printer *printer, const buffer *constant);
/* <model>_workspace_size. */
void c_print_workspace_size(c_printer *printer, const module *code);
/* `function` gives the shape of an output, or `bad_index` as its status if there is none such. */
void c_print_output_shape(c_printer *printer, const module *code, const char *function,
                          int bad_index);
/* What the entry runs after its checks, with the hooks if the target calls them. The dialect's
 * print_statement sees the calls, and so can make launches of them. */
void c_print_steps(c_printer *printer, const module *code);
/* The constants, the kernels, <model>_workspace_size and <model>_run. */
void c_print_module(c_printer *printer, const module *code);

#endif
