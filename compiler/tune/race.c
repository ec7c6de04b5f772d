/* Races. The two programs run in turns, so that whatever else the machine does falls on both. That
 * only ever adds time, so each is judged by its faster samples. Most candidates lose, so a race
 * ends as soon as its turns so far leave little doubt. */
#include "compiler/tune/race.h"

#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_TURNS = 3,
    FEWEST_CLOSE_TURNS = 7, /* for a win that is not decisive */
    MOST_TURNS = 61,
    MOST_RUNS = 1 << 20, /* in a sample, since a device counts no time for an empty program */
    /* The trips of a loop whose extent is known only at run time are taken to be at most this. */
    LIKELY_TRIPS = 64,
    /* LLVM compiles this many statements in a fraction of a second. */
    QUICK_STATEMENTS = 1000,
};

/* A smaller gain is as likely to come from where the arrays happen to lie. */
static const double LEAST_GAIN = 1.02;
/* No cache makes up for this many times the stores, and no gain for this many times the code. */
static const double HOPELESS_FACTOR = 5;
/* A ratio beyond this is more than noise, and an interruption adds little to a run this long. */
static const double DECISIVE_RATIO = 1.5;
static const double LONG_RUN_SECONDS = 0.1;

static double count_stores(const statement *code)
{
    if (!code)
        return 0;
    double count =
        (code->store_count > 0) + fmax(count_stores(code->body), count_stores(code->otherwise));
    FOR_EACH (const statement, child, code->children)
        count += count_stores(child);
    if (code->kind != STATEMENT_FOR || code->loop == LOOP_VECTOR)
        return count;
    const variable *counter = code->variable->variable;
    weft_expr *trips = fold(EXPR_SUB, counter->end, counter->begin);
    return count * (double)(is_constant(trips) ? trips->high : lesser(trips->high, LIKELY_TRIPS));
}

/* A vendor's kernel has no loops to count, so a module that calls one may take any time. */
static double count_work(const module *code, double with_vendor)
{
    double count = 0;
    FOR_EACH (const step, work, code->steps)
        count += count_stores(work->loops);
    return calls_vendor(code) ? with_vendor : count;
}

static int count_statements(const module *code)
{
    pointer_list statements = {0};
    FOR_EACH (const kernel, function, code->kernels)
        collect_statements(function->body, &statements);
    return statements.count;
}

bool is_hopeless(const module *holder, const module *challenger)
{
    return count_work(challenger, 0) > HOPELESS_FACTOR * count_work(holder, INFINITY) ||
           count_statements(challenger) >
               fmax(QUICK_STATEMENTS, HOPELESS_FACTOR * count_statements(holder));
}

/* The time of one run in each turn, in order of size: first the holder's, then the challenger's. */
typedef struct turns {
    int count;
    double seconds[2][MOST_TURNS];
} turns;

static void add_turn(turns *self, const double *taken)
{
    for (int side = 0; side < 2; side++) {
        double *sorted = self->seconds[side];
        int at = self->count;
        for (; at > 0 && sorted[at - 1] > taken[side]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = taken[side];
    }
    self->count++;
}

/* Between the fastest samples, or between the lower quartiles if that is less. */
static double gain_so_far(const turns *self)
{
    int quartile = self->count / 4;
    return fmin(self->seconds[0][0] / self->seconds[1][0],
                self->seconds[0][quartile] / self->seconds[1][quartile]);
}

static bool is_decided(const turns *self, bool is_past_time)
{
    if (self->count == 0)
        return false;
    double gain = gain_so_far(self);
    bool is_long = fmax(self->seconds[0][0], self->seconds[1][0]) > LONG_RUN_SECONDS;
    bool is_decisive = gain > DECISIVE_RATIO || gain < 1 / DECISIVE_RATIO;
    if (self->count < (is_long && is_decisive ? 1 : FEWEST_TURNS))
        return false;
    if (gain < 1 / DECISIVE_RATIO || self->count == MOST_TURNS)
        return true;
    return is_past_time && (gain < 1 || is_decisive || self->count >= FEWEST_CLOSE_TURNS);
}

/* The runs in a sample: enough that it outlasts the noise of the clock and of waking threads. */
static int64_t choose_batch(program_call *call, double once, double wanted)
{
    int64_t runs = 1;
    for (double taken = once;
         taken < wanted && runs < MOST_RUNS && !context_failed(call->program->context);) {
        runs *= 4;
        taken = call_time(call, runs);
        if (taken >= wanted)
            return (int64_t)ceil((double)runs * wanted / taken);
    }
    return runs;
}

/* A runner may prepare itself at its first measurement, in the memory that is current then. */
void prepare_to_race(program_call *call)
{
    if (call_measures_itself(call))
        call_time(call, 1);
}

double race(program_call *holder, program_call *challenger, double seconds)
{
    const weft_context *context = holder->program->context;
    program_call *calls[] = {holder, challenger};
    double deadline = seconds_now() + seconds;
    double taken[] = {call_time(holder, 1), call_time(challenger, 1)};
    if (call_is_counted(holder))
        return !context_failed(context) && taken[0] >= LEAST_GAIN * taken[1] && taken[1] > 0
                   ? taken[0] / taken[1]
                   : 0;
    double sample = seconds / MOST_TURNS / 2;
    int64_t runs[] = {choose_batch(holder, taken[0], sample),
                      choose_batch(challenger, taken[1], sample)};
    turns so_far = {0};
    if (fmax(taken[0], taken[1]) > sample) /* a slow program can afford no turn for warming up */
        add_turn(&so_far, taken);
    while (!context_failed(context) && !is_decided(&so_far, seconds_now() > deadline)) {
        /* They also take turns at going first. */
        for (int i = 0; i < 2; i++) {
            int side = (so_far.count + i) % 2;
            taken[side] = call_time(calls[side], runs[side]) / (double)runs[side];
        }
        add_turn(&so_far, taken);
    }
    double gain = context_failed(context) ? 0 : gain_so_far(&so_far);
    return gain >= LEAST_GAIN ? gain : 0;
}
