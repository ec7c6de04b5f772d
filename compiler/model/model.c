/* Models: keeps what the user binds, and settles each input for the importer. */
#include "compiler/model/model.h"
#include "compiler/model/import.h"

#include "ir/tensor/tensor.h"

#include <inttypes.h>
#include <string.h>

#define MOST_NAMES_SHOWN 20

/* A dimension that the file leaves open. */
typedef struct open_dim {
    const char *name;
    int64_t low; /* these are equal once it is fixed */
    int64_t high;
} open_dim;

typedef struct model_input {
    const model_value *value;
    const open_dim **dims; /* NULL for an axis of a fixed size */
    const weft_array *bound_values;
} model_input;

struct weft_model {
    weft_context *context;
    model_file *file;
    model_input *inputs;
    bool *must_be_constant;
    pointer_list dims;
    pointer_map *dims_by_name;
    pointer_map *inputs_by_name;
};

static const open_dim *add_dim(weft_model *model, const char *name)
{
    open_dim *dim = map_get(model->dims_by_name, name);
    if (!dim) {
        dim = ARENA_NEW(model->context, open_dim, 1);
        *dim = (open_dim){name, 0, WEFT_MAX_ELEMENTS};
        list_append(model->context, &model->dims, dim);
        map_put(model->dims_by_name, name, dim);
    }
    return dim;
}

static void add_named_dims(weft_model *model, int count, const model_value *const *values)
{
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < values[i]->declared.rank; axis++)
            if (values[i]->declared.dims[axis].name)
                add_dim(model, values[i]->declared.dims[axis].name);
}

/* An unnamed dimension is tied to no other, so it keeps clear of the names that the file uses. */
static const char *invent_dim_name(const weft_model *model, const char *input, int axis)
{
    weft_context *context = model->context;
    const char *name = intern_text(context, weft_format(context, "%s_dim%d", input, axis));
    for (int attempt = 2; map_get(model->dims_by_name, name); attempt++)
        name = intern_text(context, weft_format(context, "%s_dim%d_%d", input, axis, attempt));
    return name;
}

static void add_input(weft_model *model, const model_value *value, model_input *input)
{
    const model_type *type = &value->declared;
    input->value = value;
    input->dims = ARENA_NEW(model->context, const open_dim *, type->rank > 0 ? type->rank : 0);
    for (int axis = 0; axis < type->rank; axis++) {
        const char *name = type->dims[axis].name;
        if (type->dims[axis].size == MODEL_UNKNOWN)
            input->dims[axis] =
                add_dim(model, name ? name : invent_dim_name(model, value->name, axis));
    }
    map_put(model->inputs_by_name, value->name, input);
}

weft_model *model_create(model_file *file)
{
    if (!file)
        return NULL;
    weft_context *context = file->context;
    weft_model *model = ARENA_NEW(context, weft_model, 1);
    *model = (weft_model){.context = context,
                          .file = file,
                          .inputs = ARENA_NEW(context, model_input, file->graph.input_count),
                          .must_be_constant = ARENA_NEW(context, bool, file->graph.input_count),
                          .dims_by_name = context_new_map(context),
                          .inputs_by_name = context_new_map(context)};
    add_named_dims(model, file->graph.input_count, file->graph.inputs);
    add_named_dims(model, file->graph.output_count, file->graph.outputs);
    for (int i = 0; i < file->graph.input_count; i++)
        add_input(model, file->graph.inputs[i], &model->inputs[i]);
    import_find_constant_inputs(file, model->must_be_constant);
    return model;
}

weft_context *weft_model_context(const weft_model *model)
{
    return model ? model->context : NULL;
}

int weft_model_input_count(const weft_model *model)
{
    return model ? model->file->graph.input_count : 0;
}

const char *weft_model_input_name(const weft_model *model, int index)
{
    return index >= 0 && index < weft_model_input_count(model)
               ? model->file->graph.inputs[index]->name
               : NULL;
}

int weft_model_find_input(const weft_model *model, const char *name)
{
    const model_input *input =
        model && name ? map_get(model->inputs_by_name, intern_text(model->context, name)) : NULL;
    return input ? (int)(input - model->inputs) : -1;
}

bool weft_model_input_must_be_constant(const weft_model *model, int index)
{
    return index >= 0 && index < weft_model_input_count(model) && model->must_be_constant[index];
}

bool weft_model_input_is_bound(const weft_model *model, int index)
{
    return index >= 0 && index < weft_model_input_count(model) && model->inputs[index].bound_values;
}

int weft_model_output_count(const weft_model *model)
{
    return model ? model->file->graph.output_count : 0;
}

const char *weft_model_output_name(const weft_model *model, int index)
{
    return index >= 0 && index < weft_model_output_count(model)
               ? model->file->graph.outputs[index]->name
               : NULL;
}

/* Adds the name at `index` to a list for a message. */
static const char *join_name(weft_context *context, const char *list, int index, const char *name)
{
    if (index >= MOST_NAMES_SHOWN)
        return index == MOST_NAMES_SHOWN ? weft_format(context, "%s, ...", list) : list;
    return weft_format(context, "%s%s'%s'", index ? list : "", index ? ", " : "", name);
}

weft_status weft_model_bind_dim(weft_model *model, const char *name, int64_t size)
{
    return weft_model_bind_dim_range(model, name, size, size);
}

weft_status weft_model_bind_dim_range(weft_model *model, const char *name, int64_t low,
                                      int64_t high)
{
    weft_context *context = weft_model_context(model);
    if (!model || !name || context_failed(context))
        return weft_fail(context, WEFT_BAD_ARGUMENT, "the name of the dimension to bind is NULL");
    if (low < 0 || high > WEFT_MAX_ELEMENTS)
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "dimension '%s' cannot be %" PRId64 ": a size is from 0 to 2^44", name,
                         low < 0 ? low : high);
    if (low > high)
        return weft_fail(context, WEFT_BAD_ARGUMENT,
                         "dimension '%s' cannot be from %" PRId64 " down to %" PRId64, name, low,
                         high);
    open_dim *dim = map_get(model->dims_by_name, intern_text(context, name));
    if (dim) {
        dim->low = low;
        dim->high = high;
        return WEFT_OK;
    }
    const char *known = "none";
    for (int i = 0; i < model->dims.count; i++)
        known = join_name(context, known, i, ((const open_dim *)model->dims.items[i])->name);
    return weft_fail(context, WEFT_BAD_ARGUMENT, "%s: there is no open dimension '%s'; it has %s",
                     model->file->file_name, name, known);
}

static bool find_element_type(weft_context *context, const model_value *input, weft_type *type)
{
    model_element element = input->declared.element;
    *type = element.type;
    if (!element.name)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "input '%s' has no type, or is no tensor; declare it as in float[2,3]",
                  input->name);
    else if (strcmp(element.name, MODEL_SEQUENCE) == 0)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "input '%s' is a sequence, which weft does not support; stack its tensors into "
                  "one, or pass values and lengths",
                  input->name);
    else if (!element.is_supported)
        weft_fail(context, WEFT_UNSUPPORTED,
                  "input '%s' has the element type %s, which weft does not support", input->name,
                  element.name);
    return element.is_supported;
}

static bool fits_declaration(weft_context *context, const model_value *input,
                             const weft_array *array)
{
    const model_type *declared = &input->declared;
    weft_type type = WEFT_BOOL;
    if (!find_element_type(context, input, &type))
        return false;
    bool has_shape = declared->rank == MODEL_UNKNOWN || declared->rank == weft_array_rank(array);
    for (int axis = 0; has_shape && axis < declared->rank; axis++)
        has_shape = declared->dims[axis].size == MODEL_UNKNOWN ||
                    declared->dims[axis].size == weft_array_shape(array)[axis];
    bool has_type = type == weft_array_type(array);
    if (has_shape && has_type)
        return true;
    weft_fail(context, WEFT_BAD_DATA,
              "input '%s' has the wrong %s: it is %s, and the model takes %s", input->name,
              has_shape  ? "type"
              : has_type ? "shape"
                         : "shape and type",
              weft_array_describe(context, array), describe_type(context, declared));
    return false;
}

/* The input of that name, with or without an initializer. */
static model_value *find_listed_input(const weft_model *model, const char *name)
{
    const model_file *file = model->file;
    int index = weft_model_find_input(model, name);
    if (index >= 0)
        return file->values[file->graph.inputs[index]->index];
    for (int i = 0; i < file->value_count; i++)
        if (file->values[i]->is_listed_as_input && strcmp(file->values[i]->name, name) == 0)
            return file->values[i];
    const char *known = "none";
    for (int i = 0; i < file->graph.input_count; i++)
        known = join_name(model->context, known, i, file->graph.inputs[i]->name);
    weft_fail(model->context, WEFT_BAD_ARGUMENT, "there is no input '%s'; it has %s", name, known);
    return NULL;
}

weft_status weft_model_bind_constant(weft_model *model, const char *name, const weft_array *values)
{
    weft_context *context = weft_model_context(model);
    if (!model || !name || !values || context_failed(context))
        return weft_fail(context, WEFT_BAD_ARGUMENT, "the name or the values to bind are NULL");
    model_value *value = find_listed_input(model, name);
    const weft_array *copy = value && fits_declaration(context, value, values)
                                 ? context_adopt_array(context, copy_array(context, values))
                                 : NULL;
    if (copy && value->initializer)
        value->initializer = copy;
    else if (copy)
        model->inputs[weft_model_find_input(model, name)].bound_values = copy;
    context_locate_error(context, "%s", model->file->file_name);
    return weft_context_status(context);
}

/* Checks the array, and takes from it the size of each open dimension. */
static void measure_input(const weft_model *model, const model_input *input,
                          const weft_array *array, pointer_map *extents)
{
    if (!fits_declaration(model->context, input->value, array))
        return;
    for (int axis = 0; axis < input->value->declared.rank; axis++) {
        const open_dim *dim = input->dims[axis];
        weft_expr *extent = weft_index(model->context, weft_array_shape(array)[axis]);
        weft_expr *settled = dim ? map_get(extents, dim->name) : NULL;
        if (settled && extent && settled != extent)
            weft_fail(
                model->context, WEFT_BAD_DATA,
                "input '%s' has the wrong shape: it is %s, but its axis %d is '%s', which %s %s",
                input->value->name, weft_array_describe(model->context, array), axis, dim->name,
                dim->low < dim->high ? "elsewhere is" : "is bound to", weft_expr_text(settled));
        else if (dim && extent && (extent->low < dim->low || extent->low > dim->high))
            weft_fail(model->context, WEFT_BAD_DATA,
                      "input '%s' has the wrong shape: it is %s, but its axis %d is '%s', which "
                      "must be from %" PRId64 " to %" PRId64,
                      input->value->name, weft_array_describe(model->context, array), axis,
                      dim->name, dim->low, dim->high);
        else if (dim)
            map_put(extents, dim->name, extent);
    }
}

static weft_tensor *declared_input(weft_context *context, const model_input *input,
                                   pointer_map *extents)
{
    const model_type *declared = &input->value->declared;
    weft_expr *shape[WEFT_MAX_RANK];
    weft_type type = WEFT_BOOL;
    if (!find_element_type(context, input->value, &type))
        return NULL;
    if (declared->rank == MODEL_UNKNOWN) {
        weft_fail(
            context, WEFT_UNSUPPORTED,
            "input '%s' has no declared shape; give it one, with names for the sizes that vary",
            input->value->name);
        return NULL;
    }
    for (int axis = 0; axis < declared->rank; axis++) {
        const open_dim *dim = input->dims[axis];
        shape[axis] =
            dim ? map_get(extents, dim->name) : weft_index(context, declared->dims[axis].size);
    }
    return weft_input(context, input->value->name, type, (weft_exprs){declared->rank, shape});
}

static weft_tensor *input_like(weft_context *context, const char *name, const weft_array *array)
{
    weft_expr *shape[WEFT_MAX_RANK];
    for (int axis = 0; axis < weft_array_rank(array); axis++)
        shape[axis] = weft_index(context, weft_array_shape(array)[axis]);
    return weft_input(context, name, weft_array_type(array),
                      (weft_exprs){weft_array_rank(array), shape});
}

/* `array` is the input's values, where they are known. */
static weft_tensor *input_tensor(const weft_model *model, int index, const weft_array *array,
                                 pointer_map *extents)
{
    const model_input *input = &model->inputs[index];
    const char *name = input->value->name;
    if (input->bound_values)
        return make_constant(model->context, name, input->bound_values);
    if (!model->must_be_constant[index])
        return array ? input_like(model->context, name, array)
                     : declared_input(model->context, input, extents);
    if (!array)
        weft_fail(model->context, WEFT_UNSUPPORTED,
                  "input '%s' gives a shape or an axis, so it must be a constant; bind it, as with "
                  "--const %s=FILE",
                  name, name);
    return weft_constant(model->context, name, array);
}

/* The values of each input: the bound ones, and those of `given` if that is not NULL. */
static const weft_array **known_values(const weft_model *model, weft_array *const *given)
{
    const weft_array **arrays =
        ARENA_NEW(model->context, const weft_array *, model->file->graph.input_count);
    for (int i = 0; i < model->file->graph.input_count; i++) {
        const model_input *input = &model->inputs[i];
        arrays[i] = input->bound_values || !given ? input->bound_values : given[i];
        if (given && !given[i] == !input->bound_values)
            weft_fail(model->context, WEFT_BAD_DATA, "input '%s' is %s", input->value->name,
                      given[i] ? "given, but is already bound as a constant" : "not given");
    }
    return arrays;
}

/* Gives an extent to each dimension that has none yet, and is fixed or else open. */
static void add_extents(const weft_model *model, bool are_fixed, pointer_map *extents)
{
    FOR_EACH (const open_dim, dim, model->dims)
        if ((dim->low == dim->high) == are_fixed && !map_get(extents, dim->name))
            map_put(extents, dim->name,
                    weft_size_between(model->context, dim->name, dim->low, dim->high));
}

static weft_graph *make_graph(const weft_model *model, weft_array *const *given)
{
    weft_context *context = model->context;
    int count = model->file->graph.input_count;
    import_check_operators(model->file);
    const weft_array **arrays = known_values(model, given);
    pointer_map *extents = context_new_map(context);
    add_extents(model, true, extents);
    for (int i = 0; i < count && !context_failed(context); i++)
        if (arrays[i])
            measure_input(model, &model->inputs[i], arrays[i], extents);
    if (!given)
        add_extents(model, false, extents);
    weft_tensor **inputs = ARENA_NEW(context, weft_tensor *, count);
    for (int i = 0; i < count && !context_failed(context); i++)
        inputs[i] = input_tensor(model, i, arrays[i], extents);
    import_bindings bindings = {.inputs = inputs, .arrays = given ? arrays : NULL, .dims = extents};
    weft_graph *graph = context_failed(context) ? NULL : import_graph(model->file, &bindings);
    context_locate_error(context, "%s", model->file->file_name);
    return graph;
}

weft_graph *weft_model_graph(weft_model *model)
{
    return !model || context_failed(model->context) ? NULL : make_graph(model, NULL);
}

weft_graph *weft_model_graph_for(weft_model *model, weft_array *const *arrays,
                                 weft_array **arguments)
{
    if (!model || context_failed(model->context))
        return NULL;
    if (model->file->graph.input_count > 0 && (!arrays || !arguments)) {
        weft_fail(model->context, WEFT_BAD_ARGUMENT, "the list of arrays or of arguments is NULL");
        return NULL;
    }
    weft_graph *graph = make_graph(model, arrays ? arrays : (weft_array *[]){NULL});
    for (int i = 0, taken = 0; graph && i < model->file->graph.input_count; i++)
        if (!model->inputs[i].bound_values && !model->must_be_constant[i])
            arguments[taken++] = arrays[i];
    return graph;
}
