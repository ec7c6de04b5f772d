/* The list of the tables of operators. */
#include "compiler/model/operators/table.h"

#include <string.h>

const operator_table *const operator_tables[] = {
    &pool_operators,      &reduction_operators,   &elementwise_operators,
    &view_operators,      &rearranging_operators, &constant_operators,
    &layer_operators,     &attention_operators,   &resize_operators,
    &signal_operators,    &quantized_operators,   &recurrent_operators,
    &scatter_operators,   &control_operators,     &sequence_operators,
    &weft_pool_operators, &ragged_operators,      NULL};

const model_operator *find_operator(const char *domain, const char *name)
{
    for (const operator_table *const *table = operator_tables; *table; table++) {
        if (strcmp((*table)->domain, domain) != 0)
            continue;
        for (const model_operator *row = (*table)->rows; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return row;
    }
    return NULL;
}

bool is_operator(const model_node *node, const char *name)
{
    return node && node->row && strcmp(node->row->name, name) == 0;
}
