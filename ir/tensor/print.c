/* Printing formulas and graphs. */
#include "ir/expr/print.h"
#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

#include <string.h>

static void print_reduction(expr_printer *printer, const reduction *reducing)
{
    append_text(printer->text, "  %s of ", reducing->name);
    print_list(printer, reducing->state_count, reducing->element);
    for (int i = 0; i < reducing->axis_count; i++) {
        const variable *axis = reducing->axes[i]->variable;
        if (reducing->is_scan)
            append_text(printer->text, " up to %s", axis->name);
        else
            append_text(printer->text, "%s %s in %s..%s", i ? "," : " over", axis->name,
                        weft_expr_text(simplify(axis->begin)), weft_expr_text(simplify(axis->end)));
    }
    if (reducing->condition->low != 1) {
        append_text(printer->text, " where ");
        print_expr(printer, reducing->condition);
    }
    append_text(printer->text, "\n");
}

static void print_formula(UT_string *text, const formula *definition)
{
    expr_printer printer = {.text = text};
    pointer_list exprs = {0};
    append_text(text, "%s: ", definition->name);
    for (int k = 0; k < definition->value_count; k++)
        append_text(text, "%s%s", k ? ", " : "", weft_tensor_describe(definition->tensors[k]));
    if (definition->overwrites)
        append_text(text, ", overwriting %s", definition->overwrites->name);
    append_text(text, "\n");
    formula_exprs(definition, &exprs);
    print_shared_parts(&printer, &exprs, 1);
    if (definition->reduction)
        print_reduction(&printer, definition->reduction);
    for (int i = 0; definition->places && i < definition->rank; i++) {
        const variable *axis = definition->axes[i]->variable;
        append_text(text, "  for %s in ", axis->name);
        print_expr(&printer, axis->begin);
        append_text(text, "..");
        print_expr(&printer, axis->end);
        append_text(text, "\n");
    }
    for (int k = 0; k < definition->value_count; k++) {
        append_text(text, "  %s[", definition->tensors[k]->name);
        print_list(&printer, definition->tensors[k]->rank,
                   definition->places ? definition->places : definition->axes);
        append_text(text, "] = ");
        print_expr(&printer, definition->values[k]);
        append_text(text, "\n");
    }
    map_clear(&printer.names);
}

static void print_heading(UT_string *text, const scope *home)
{
    append_text(text, "%*s", 2 * (home->depth - 1), "");
    if (home->turn)
        append_text(text, "repeat %s for turn in 0..%s", home->name,
                    weft_expr_text(home->turn->variable->end));
    if (home->condition)
        append_text(text, home->turn ? " while %s" : "if %s", home->condition->name);
    append_text(text, ":\n");
}

/* Indentation shows the scopes. */
static void print_formulas(UT_string *text, const weft_graph *graph)
{
    const scope *open = NULL;
    FOR_EACH (const formula, definition, graph->formulas) {
        const scope *home = map_get(graph->scopes, definition);
        while (open && !is_within(home, open))
            open = open->parent;
        while (open != home)
            print_heading(text, open = scope_toward(open, home));
        UT_string lines = {0};
        print_formula(&lines, definition);
        for (char *rest = utstring_body(&lines); *rest;)
            append_text(text, "%*s%s\n", home ? 2 * home->depth : 0, "", strsep(&rest, "\n"));
        utstring_done(&lines);
    }
}

const char *weft_graph_text(const weft_graph *graph)
{
    if (!graph)
        return NULL;
    UT_string text = {0};
    for (int i = 0; i < graph->inputs.count; i++)
        append_text(&text, "input %s: %s\n", weft_tensor_name(graph->inputs.items[i]),
                    weft_tensor_describe(graph->inputs.items[i]));
    FOR_EACH (const state_tensor, kept, graph->states)
        append_text(&text, "state %s: %s, replaced by %s\n", kept->before->name,
                    weft_tensor_describe(kept->before), kept->after->name);
    print_formulas(&text, graph);
    for (int i = 0; i < graph->requirements.count; i++) {
        const requirement *wanted = graph->requirements.items[i];
        append_text(&text, "require %s, or: %s\n",
                    wanted->outcome ? wanted->outcome->name : weft_expr_text(wanted->condition),
                    wanted->message);
    }
    for (int i = 0; i < graph->outputs.count; i++)
        append_text(&text, "output %s: %s\n", weft_tensor_name(graph->outputs.items[i]),
                    weft_tensor_describe(graph->outputs.items[i]));
    return finish_text(graph->context, &text);
}
