/* A kernel is written out as numbers, with its buffers and variables numbered as they appear. Equal
 * kernels then have equal numbers, which the context interns. */
#include "schedules/passes/equal_kernels.h"

#include "ir/expr/print.h"

typedef struct writer {
    UT_string bytes;
    pointer_map numbers; /* of each thing so far */
    weft_context *context;
    int64_t count;
} writer;

static void put(writer *self, int64_t number)
{
    size_t room = self->bytes.n - utstring_len(&self->bytes);
    if (room <= sizeof number)
        utstring_reserve(&self->bytes, self->bytes.n);
    utstring_bincpy(&self->bytes, &number, sizeof number);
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
    put(self, storage->type);
    put(self,
        (storage->home == BUFFER_STACK) + 2 * storage->is_accumulator + 4 * storage->has_lone_sums);
    put_expr(self, storage->count);
}

static void put_expr(writer *self, const weft_expr *expr)
{
    if (!introduce(self, expr))
        return;
    put(self, (int64_t)expr->kind << 32 | (int64_t)expr->type << 16 | expr->lanes);
    put(self, expr->integer);
    put(self, expr->operand_count);
    if (expr->kind == EXPR_LOAD)
        put_buffer(self, expr->buffer);
    if (expr->kind == EXPR_VARIABLE) {
        put_expr(self, expr->variable->begin);
        put_expr(self, expr->variable->end);
    }
    for (int i = 0; expr->kind == EXPR_SHUFFLE && i < expr->lanes; i++)
        put(self, expr->picks[i]);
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
    put(self, code ? (int64_t)code->kind : -1);
    if (!code)
        return;
    put(self, (int64_t)code->loop << 16 | code->store_count << 1 | code->is_nontemporal);
    put(self, code->children.count);
    put_expr(self, code->variable);
    put_expr(self, code->expr);
    put_buffer(self, code->buffer);
    for (int k = 0; k < code->store_count; k++) {
        put_expr(self, code->places[k]);
        put_expr(self, code->values[k]);
    }
    if (code->kernel) {
        put(self,
            (intptr_t)(code->kernel->same_code_as ? code->kernel->same_code_as : code->kernel));
        put_parameters(self, code->kernel);
    }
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

void find_equal_kernels(module *code)
{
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
