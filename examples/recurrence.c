/* A loop, an update and a branch in one graph: a level meter for frames of audio.
 *
 *     peak[t]   = max over i of |frames[t, i]|
 *     level[t]  = max(peak[t], level[t - 1] / 2)
 *     counts[b] = how many levels lie in the bin b, or zeros if the last level is silence
 *
 * The peaks need no carried value, so weft computes them for all frames before the loop. */
#include <weft/weft.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    FRAMES = 6,
    SAMPLES = 16,
    BINS = 4,
};

static weft_expr *decay_to(weft_expr *level, weft_expr *peak)
{
    return weft_max(weft_mul(level, weft_like(level, 0.5)), peak);
}

/* The body of the loop. It is called once, and builds the tensors of one turn. */
static void follow_level(weft_turn *turn, void *frames)
{
    weft_expr *zero = weft_index(weft_tensor_context(frames), 0);
    weft_expr *i = weft_reduce_axis("i", zero, weft_dim(frames, 1));
    weft_expr *magnitude = weft_abs(WEFT_AT(frames, turn->number, i));
    weft_expr *largest = weft_reduce(&weft_maximum, WEFT_EXPRS(i), WEFT_EXPRS(magnitude));
    weft_tensor *peak = weft_compute("peak", WEFT_NO_EXPRS, largest);
    turn->next[0] = turn->stacked[0] = weft_zip("level", turn->carried[0], peak, decay_to);
}

static weft_tensor *histogram(weft_tensor *levels, weft_tensor *zeros)
{
    weft_expr *t = weft_axis("t", weft_dim(levels, 0));
    weft_expr *level = WEFT_AT(levels, t);
    weft_expr *bin = weft_cast(WEFT_INDEX, weft_mul(level, weft_like(level, BINS)));
    weft_expr *one = weft_integer(weft_tensor_context(levels), WEFT_I32, 1);
    return weft_update("counts", zeros, &weft_sum, WEFT_EXPRS(t), WEFT_EXPRS(bin), one);
}

static weft_graph *level_meter(weft_context *context)
{
    weft_expr *count = weft_size(context, "frame_count");
    weft_tensor *frames =
        weft_input(context, "frames", WEFT_F32, WEFT_EXPRS(count, weft_index(context, SAMPLES)));
    weft_tensor *silence = weft_compute("silence", WEFT_NO_EXPRS, weft_real(context, WEFT_F32, 0));
    weft_repeat_options loop = {.count = count,
                                .carried_count = 1,
                                .initial = &silence,
                                .stacked_count = 1,
                                .body = follow_level,
                                .data = frames};
    weft_tensor *results[2]; /* the last level, and all of them */
    weft_repeat("meter", loop, results);

    weft_expr *bin = weft_axis("bin", weft_index(context, BINS));
    weft_tensor *zeros = weft_compute("zeros", WEFT_EXPRS(bin), weft_integer(context, WEFT_I32, 0));
    weft_tensor *counts = histogram(results[1], zeros);
    weft_expr *last = weft_at(results[0], WEFT_NO_EXPRS);
    weft_tensor *output = NULL;
    weft_branch("audible", weft_greater(last, weft_like(last, 0)), 1, &counts, &zeros, &output);
    return weft_graph_create(context, 1, &frames, 1, &output);
}

int main(void)
{
    weft_context *context = weft_context_create();
    weft_graph *graph = level_meter(context);
    weft_schedule *schedule = weft_schedule_create(graph, weft_find_target(context, "host"));
    weft_apply_default_rules(schedule);
    weft_program *program = weft_compile(schedule);

    /* One click in the first frame, so the levels are 0.9, 0.45, 0.225 and so on. */
    weft_array *frames = weft_array_create(context, WEFT_F32, 2, (int64_t[]){FRAMES, SAMPLES});
    if (frames)
        weft_array_set_real(frames, 3, -0.9);
    weft_array *counts = NULL;
    weft_graph_create_outputs(graph, &frames, &counts);
    weft_run(program, &frames, &counts);

    const char *error = weft_error(context);
    if (error)
        fprintf(stderr, "%s\n", error);
    else
        printf("%s\ncounts:", weft_program_loops(program));
    for (int bin = 0; !error && bin < BINS; bin++)
        printf(" %d%s", (int)weft_array_get_integer(counts, bin), bin == BINS - 1 ? "\n" : "");
    int status = error ? EXIT_FAILURE : EXIT_SUCCESS;
    weft_array_free(frames);
    weft_array_free(counts);
    weft_program_free(program);
    weft_context_free(context);
    return status;
}
