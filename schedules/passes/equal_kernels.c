/* Finds kernels that can share their code. A kernel is written out node by node, with each pointer
 * replaced by what it points to, or by a number if that was written before. Equal kernels then give
 * equal bytes, which the context interns.
 *
 * A node is written whole, and only what is known not to matter is blanked. So a field that is
 * added later can at worst keep two equal kernels apart, and never joins two that differ. */
#include "schedules/passes/passes.h"

#include <string.h>

typedef struct writer {
    UT_string bytes;
    pointer_map numbers; /* of each thing so far */
    weft_context *context;
    int64_t count;
} writer;

static void put_bytes(writer *self, const void *bytes, size_t size)
{
    if (self->bytes.n - utstring_len(&self->bytes) <= size)
        utstring_reserve(&self->bytes, self->bytes.n + size);
    utstring_bincpy(&self->bytes, bytes, size);
}

static void put(writer *self, int64_t number)
{
    put_bytes(self, &number, sizeof number);
}

/* Writes the thing's number, and says whether it is new and so has to be spelled out. */
static bool introduce(writer *self, const void *thing)
{
    const int64_t *known = thing ? map_get(&self->numbers, thing) : &(int64_t){0};
    put(self, known ? *known : -1);
    if (!known) {
        self->count++;
        map_put(&self->numbers, thing, arena_copy(self->context, &self->count, sizeof self->count));
    }
    return !known;
}

static void put_expr(writer *self, const weft_expr *expr);

static void put_buffer(writer *self, const buffer *storage)
{
    if (!introduce(self, storage))
        return;
    put_expr(self, storage->count);
    buffer rest;
    memcpy(&rest, storage, sizeof rest);
    /* A kernel sees only a pointer to any buffer but its own. */
    rest.home = storage->home == BUFFER_STACK ? BUFFER_STACK : BUFFER_WORKSPACE;
    rest.name = NULL;
    rest.count = rest.offset = NULL;
    rest.values = NULL;
    rest.replaces = NULL;
    rest.first_step = rest.last_step = 0;
    put_bytes(self, &rest, sizeof rest);
}

static void put_expr(writer *self, const weft_expr *expr)
{
    if (!introduce(self, expr))
        return;
    size_t start = offsetof(weft_expr, kind);
    put_bytes(self, (const char *)expr + start, offsetof(weft_expr, subject) - start);
    if (expr->kind == EXPR_LOAD) {
        put_buffer(self, expr->buffer);
    } else if (expr->kind == EXPR_VARIABLE) {
        put_expr(self, expr->variable->begin);
        put_expr(self, expr->variable->end);
    } else {
        put(self, (intptr_t)expr->subject); /* interned, like the picks of a shuffle */
    }
    for (int i = 0; i < expr->operand_count; i++)
        put_expr(self, expr->operands[i]);
}

static void put_parameters(writer *self, const kernel *function)
{
    put(self, function->buffers.count);
    FOR_EACH (const buffer, storage, function->buffers)
        put_buffer(self, storage);
    put(self, function->variables.count);
    FOR_EACH (const weft_expr, value, function->variables)
        put_expr(self, value);
}

static void put_statement(writer *self, const statement *code)
{
    put(self, code != NULL);
    if (!code)
        return;
    statement rest;
    memcpy(&rest, code, sizeof rest);
    rest.children.items = NULL;
    rest.body = rest.otherwise = NULL;
    rest.variable = rest.expr = NULL;
    rest.buffer = NULL;
    memset((void *)rest.places, 0, sizeof rest.places);
    memset((void *)rest.values, 0, sizeof rest.values);
    if (code->kernel && code->kernel->same_code_as)
        rest.kernel = code->kernel->same_code_as;
    put_bytes(self, &rest, sizeof rest);

    put_expr(self, code->variable);
    put_expr(self, code->expr);
    put_buffer(self, code->buffer);
    for (int k = 0; k < code->store_count; k++) {
        put_expr(self, code->places[k]);
        put_expr(self, code->values[k]);
    }
    if (code->kernel)
        put_parameters(self, code->kernel);
    FOR_EACH (const statement, child, code->children)
        put_statement(self, child);
    put_statement(self, code->body);
    put_statement(self, code->otherwise);
}

static const void *identity_of(const kernel *function)
{
    writer self = {.context = function->body->context};
    utstring_init(&self.bytes);
    put_parameters(&self, function);
    put_expr(&self, function->share_begin);
    put_expr(&self, function->share_end);
    put_statement(&self, function->body);
    const void *identity =
        intern_bytes(self.context, utstring_body(&self.bytes), utstring_len(&self.bytes));
    utstring_done(&self.bytes);
    map_clear(&self.numbers);
    return identity;
}

void share_equal_kernels(module *code, const weft_target *target)
{
    /* A device's kernels have the places of their tensors in the workspace built in. */
    if (is_device(target))
        return;
    pointer_map first = {0};
    FOR_EACH (kernel, function, code->kernels) {
        if (!function->body)
            continue;
        const void *identity = identity_of(function);
        function->same_code_as = map_get(&first, identity);
        if (!function->same_code_as)
            map_put(&first, identity, function);
    }
    map_clear(&first);
}
