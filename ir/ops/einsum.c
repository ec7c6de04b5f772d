/* Einstein summation. Each axis gets a label from the equation. The operands are multiplied two at
 * a time, so that each step is a sum of products which the schedule's rules tile as a matrix
 * product. */
#include "ir/ops/draft.h"

#include <string.h>
#include <weft/layers.h>

/* A label is a letter's position here. The axes under an ellipsis take the labels after these,
 * counted from its end, so that they broadcast. */
static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
enum {
    LETTER_COUNT = sizeof LETTERS - 1,
    LABEL_COUNT = LETTER_COUNT + WEFT_MAX_RANK,
    MOST_OPERANDS = 32
};

typedef struct term {
    weft_tensor *tensor;
    int rank;
    int labels[WEFT_MAX_RANK];
} term;

typedef struct summation {
    draft result;
    const char *equation;
    int count;
    term operands[MOST_OPERANDS]; /* those that are still to be multiplied */
    term output;
    int ellipsis_rank;
    weft_expr *extents[LABEL_COUNT];
    int step_count;
} summation;

static bool refuse_equation(const summation *self, const char *reason)
{
    weft_fail(self->result.context, WEFT_BAD_ARGUMENT, "the equation \"%s\" %s", self->equation,
              reason);
    return false;
}

static int count_label(const term *self, int label)
{
    int count = 0;
    for (int i = 0; i < self->rank; i++)
        count += self->labels[i] == label;
    return count;
}

/* Among the operands from `first` on. */
static int count_uses(const summation *self, int first, int label)
{
    int count = 0;
    for (int i = first; i < self->count; i++)
        count += count_label(&self->operands[i], label);
    return count;
}

static bool push_label(const summation *self, term *into, int label)
{
    if (into->rank == WEFT_MAX_RANK)
        return refuse_equation(self, "needs more axes than a tensor can have");
    into->labels[into->rank++] = label;
    return true;
}

static bool push_ellipsis(const summation *self, term *into, int rank)
{
    while (rank > 0)
        if (!push_label(self, into, LETTER_COUNT + --rank))
            return false;
    return true;
}

static int count_letters(const char *text, size_t length)
{
    int count = 0;
    for (size_t i = 0; i < length; i++)
        count += strchr(LETTERS, text[i]) != NULL;
    return count;
}

static bool read_term(const summation *self, const char *text, size_t length, int ellipsis_rank,
                      term *into)
{
    bool has_ellipsis = false;
    for (size_t i = 0; i < length && !draft_failed(&self->result); i++) {
        const char *letter = strchr(LETTERS, text[i]);
        if (letter) {
            push_label(self, into, (int)(letter - LETTERS));
        } else if (!has_ellipsis && strncmp(text + i, "...", 3) == 0) {
            has_ellipsis = push_ellipsis(self, into, ellipsis_rank);
            i += 2;
        } else if (text[i] != ' ') {
            refuse_equation(self, "may have only letters and one \"...\" in a term");
        }
    }
    return !draft_failed(&self->result);
}

/* Gives the text after the last operand's term, or NULL. */
static const char *read_operands(summation *self, weft_tensor *const *inputs)
{
    const char *text = self->equation;
    for (int i = 0; i < self->count; i++) {
        size_t length = strcspn(text, ",-");
        int rank = weft_rank(inputs[i]), unnamed = rank - count_letters(text, length);
        self->operands[i].tensor = inputs[i];
        if ((text[length] == ',') != (i + 1 < self->count))
            refuse_equation(self, "must have one term for each input");
        if (!read_term(self, text, length, unnamed, &self->operands[i]))
            return NULL;
        if (self->operands[i].rank != rank)
            return REFUSE(&self->result, "term %d of the equation \"%s\" does not fit %s", i,
                          self->equation, tensor_label(inputs[i]));
        self->ellipsis_rank = unnamed > self->ellipsis_rank ? unnamed : self->ellipsis_rank;
        text += length + (text[length] == ',');
    }
    return text;
}

/* Without an arrow, the output is the ellipsis and then the letters that appear once, in order. */
static bool read_output(summation *self, const char *text)
{
    term *output = &self->output;
    if (!*text) {
        push_ellipsis(self, output, self->ellipsis_rank);
        for (int label = 0; label < LETTER_COUNT; label++)
            if (count_uses(self, 0, label) == 1)
                push_label(self, output, label);
    } else if (strncmp(text, "->", 2) == 0) {
        read_term(self, text + 2, strlen(text + 2), self->ellipsis_rank, output);
    } else {
        refuse_equation(self, "has a '-' that is no arrow");
    }
    for (int i = 0; i < output->rank; i++)
        if (count_label(output, output->labels[i]) > 1 || !count_uses(self, 0, output->labels[i]))
            return refuse_equation(self,
                                   "repeats a letter in its output, or has one that no input has");
    return !draft_failed(&self->result);
}

static void find_extents(summation *self, const term *operand)
{
    for (int i = 0; i < operand->rank; i++) {
        weft_expr **known = &self->extents[operand->labels[i]];
        expr_list joint = {*known != NULL, {*known}};
        broadcast_shapes(&self->result, &joint, WEFT_EXPRS(weft_dim(operand->tensor, i)));
        *known = joint.items[0];
    }
}

static const char *axis_name(const summation *self, const char *prefix, int label)
{
    weft_context *context = self->result.context;
    return label < LETTER_COUNT ? weft_format(context, "%s%c", prefix, LETTERS[label])
                                : weft_format(context, "%si%d", prefix, label - LETTER_COUNT);
}

/* The element that multiplies the first `count` operands, summed over the labels that `kept` lacks.
 */
static weft_expr *summed_product(const summation *self, draft *result, int count, const term *kept)
{
    weft_expr *axes[LABEL_COUNT] = {0}, *summed[2 * WEFT_MAX_RANK], *product = NULL;
    int summed_count = 0;
    for (int i = 0; i < kept->rank; i++) {
        int label = kept->labels[i];
        axes[label] = draft_axis(result, axis_name(self, "", label), self->extents[label]);
    }
    for (const term *factor = self->operands; factor < self->operands + count; factor++) {
        expr_list indices = {0};
        for (int i = 0; i < factor->rank; i++) {
            int label = factor->labels[i];
            if (!axes[label])
                axes[label] = summed[summed_count++] =
                    weft_reduce_axis(axis_name(self, "r", label), weft_index(result->context, 0),
                                     self->extents[label]);
            push_expr(&indices, broadcast_index(axes[label], weft_dim(factor->tensor, i)));
        }
        weft_expr *element = widen_half(weft_at(factor->tensor, exprs_of(&indices)));
        product = product ? weft_mul(product, element) : element;
    }
    return summed_count == 0
               ? product
               : weft_reduce(&weft_sum, (weft_exprs){summed_count, summed}, WEFT_EXPRS(product));
}

/* The labels of the first `count` operands that the output or a later operand has. */
static term needed_labels(const summation *self, int count)
{
    term kept = {0};
    for (const term *factor = self->operands; factor < self->operands + count; factor++) {
        for (int i = 0; i < factor->rank; i++) {
            int label = factor->labels[i];
            if (!count_label(&kept, label) &&
                (count_label(&self->output, label) || count_uses(self, count, label)))
                push_label(self, &kept, label);
        }
    }
    return kept;
}

/* Replaces the first `count` operands by one, which has only the labels that are still needed. */
static void contract_first(summation *self, int count)
{
    term kept = needed_labels(self, count);
    if (count == 1 && kept.rank == self->operands[0].rank)
        return;
    draft step =
        draft_part(&self->result, weft_format(self->result.context, "step%d", self->step_count++));
    kept.tensor = draft_finish(&step, summed_product(self, &step, count, &kept));
    self->operands[0] = kept;
    self->count -= count - 1;
    memmove(self->operands + 1, self->operands + count, (size_t)(self->count - 1) * sizeof(term));
}

static void swap_operands(summation *self, int left, int right)
{
    term held = self->operands[left];
    self->operands[left] = self->operands[right];
    self->operands[right] = held;
}

/* The operand that shares the most labels with the first, so that no outer product comes early. */
static int best_partner(const summation *self)
{
    int best = 1, most = 0;
    for (int i = 1; i < self->count; i++) {
        int shared = 0;
        for (int axis = 0; axis < self->operands[i].rank; axis++)
            shared += count_label(&self->operands[0], self->operands[i].labels[axis]);
        best = shared > most ? i : best;
        most = shared > most ? shared : most;
    }
    return best;
}

weft_tensor *weft_einsum(const char *name, const char *equation, int count,
                         weft_tensor *const *inputs)
{
    summation self = {.equation = equation, .count = count};
    if (count < 1 || !inputs || !draft_begin(&self.result, name, inputs[0]))
        return NULL;
    weft_type type = weft_tensor_type(inputs[0]);
    if (!equation || count > MOST_OPERANDS || type == WEFT_BOOL)
        return REFUSE(&self.result,
                      "'%s' needs an equation, and at most %d inputs that hold numbers", name,
                      MOST_OPERANDS);
    for (int i = 1; i < count; i++)
        expect_same_type(&self.result, inputs[0], inputs[i]);
    const char *rest = read_operands(&self, inputs);
    if (!rest || !read_output(&self, rest))
        return NULL;
    for (int i = 0; i < count; i++)
        find_extents(&self, &self.operands[i]);
    /* A label that only one operand has is summed before any product. */
    for (int i = 0; i < count && count > 1; i++) {
        swap_operands(&self, 0, i);
        contract_first(&self, 1);
        swap_operands(&self, 0, i);
    }
    while (self.count > 2) {
        swap_operands(&self, 1, best_partner(&self));
        contract_first(&self, 2);
    }
    return draft_finish(&self.result, weft_cast(type, summed_product(&self, &self.result,
                                                                     self.count, &self.output)));
}
