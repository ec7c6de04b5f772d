/* Sliding windows: their results, and how much storage they keep. */
#include "tests/support/models.h"
#include "tests/support/opencl.h"

#include "targets/target.h"

static weft_tensor *sum_of_three(const char *name, weft_tensor *source, int axis, int step)
{
    weft_expr *extents[] = {weft_dim(source, 0), weft_dim(source, 1)};
    extents[axis] = weft_ceil_div(extents[axis], INDEX(step));
    weft_expr *axes[] = {weft_axis("y", extents[0]), weft_axis("x", extents[1])};
    weft_expr *sum = weft_real(context, WEFT_F32, 0);
    for (int tap = -1; tap <= 1; tap++) {
        weft_expr *at[] = {axes[0], axes[1]};
        at[axis] = weft_add_int(weft_mul_int(at[axis], step), tap);
        sum = weft_add(sum, WEFT_AT(source, at[0], at[1]));
    }
    return weft_compute(name, WEFT_EXPRS(axes[0], axes[1]), sum);
}

static weft_graph *blur(weft_expr *height, weft_expr *width, int step)
{
    weft_tensor *image = weft_input(context, "image", WEFT_F32, WEFT_EXPRS(height, width));
    return GRAPH(sum_of_three("out", sum_of_three("rows", image, 1, 1), 0, step));
}

#define STRIPS "split out y 4\ncompute_at rows out y.inner\nstore_at rows out y.outer\n"
#define VECTORS "split out x 8\nvectorize out x.inner\nsplit rows x 8\nvectorize rows x.inner\n"
#define THREADS "parallel out y.outer\n"

TEST_EACH(only_the_live_rows_are_kept, 2)
{
    weft_graph *graph = blur(INDEX(37), INDEX(20), 1 + _i);
    weft_program *program = compiled(scheduled(graph, level_at(_i), STRIPS VECTORS THREADS));
    assert_contains(weft_program_loops(program), "allocate rows: float32[60]");
    assert_contains(weft_program_report(program), "workspace  0 bytes");
    assert_matches(program, graph, whole_inputs(graph, 0), 0);
}

TEST(a_window_slides_inside_another)
{
    weft_tensor *image = input_of("image", WEFT_F32, SHAPE(23, 5));
    weft_tensor *first = sum_of_three("first", image, 0, 1);
    weft_graph *graph = GRAPH(sum_of_three("out", sum_of_three("rows", first, 0, 1), 0, 1));
    assert_right(graph, level_at(0),
                 STRIPS "compute_at first out y.inner\nstore_at first out y.outer\n"
                        "unroll out y.inner\n");
}

TEST(storage_does_not_fold_along_its_vectors)
{
    weft_tensor *image = input_of("image", WEFT_F32, SHAPE(3, 64));
    weft_graph *graph = GRAPH(sum_of_three("out", sum_of_three("rows", image, 0, 1), 1, 1));
    const char *steps = VECTORS "compute_at rows out x.outer\nstore_at rows out y\n";
    weft_program *program = compiled(scheduled(graph, level_at(0), steps));
    assert_lacks(weft_program_loops(program), "%");
    assert_matches(program, graph, whole_inputs(graph, 0), 0);
}

TEST(a_window_too_large_for_the_stack_has_a_bounded_number_of_copies)
{
    const char *report = weft_program_report(
        compiled(scheduled(blur(INDEX(4096), INDEX(4096), 1), level_at(0), STRIPS THREADS)));
    assert_contains(report, formatted("workspace  %d bytes", 32 * 3 * 4096 * 4));
}

TEST(its_copies_are_right_for_any_number_of_strips)
{
    weft_expr *size = weft_size(context, "n");
    weft_graph *graph = blur(size, size, 1);
    weft_program *program = compiled(scheduled(graph, level_at(0), STRIPS VECTORS THREADS));
    assert_contains(weft_program_loops(program), "parallel lot in");
    static const int64_t sizes[] = {0, 1, 9, 128, 133};
    for (int i = 0; i < COUNT(sizes); i++)
        assert_matches(program, graph, whole_inputs(graph, sizes[i]), 0);
}

TEST(they_are_right_for_a_fixed_number_too)
{
    weft_target cramped = *level_at(0);
    cramped.stack_bytes = 64;
    weft_graph *graph = blur(INDEX(150), INDEX(20), 1);
    weft_program *program = compiled(scheduled(graph, &cramped, STRIPS VECTORS THREADS));
    assert_contains(weft_program_loops(program), "parallel lot in 0..32");
    assert_matches(program, graph, whole_inputs(graph, 0), 0);
}

TEST(a_window_of_bounded_width_stays_on_the_stack)
{
    weft_expr *size = weft_size_between(context, "n", 0, 100);
    weft_graph *graph = blur(size, size, 1);
    weft_program *program = compiled(scheduled(graph, level_at(0), STRIPS THREADS));
    assert_contains(weft_program_loops(program), "allocate rows: float32[300]");
    assert_matches(program, graph, whole_inputs(graph, 19), 0);
}

TEST(the_items_of_a_group_share_a_window)
{
    use_oclgrind();
    weft_graph *graph = blur(INDEX(10), INDEX(8), 1);
    assert_right(graph, weft_find_target(context, "intel-gpu"),
                 STRIPS "bind out y.outer groups\nbind out x items\nbind rows x items\n");
    assert_no_complaint(oclgrind_findings());
}
