/* What the tuner knows of each part of the best schedule: its cost, and the values that it hands to
 * other parts. A record is on the heap, and lasts for as long as its part stays the same. */
#include "compiler/tune/excerpt.h"

#include <math.h>
#include <string.h>
#include <utlist.h>

typedef struct recorded_value {
    struct recorded_value *next;
    weft_array *array;
    char name[];
} recorded_value;

typedef struct record {
    uint64_t fingerprint;
    double cost;
    recorded_value *values;
    UT_hash_handle hh;
} record;

/* A part's cost only sets its share of the search, so a few runs are enough. */
static const int MOST_PROFILED_RUNS = 9;
static const double MOST_PROFILED_SECONDS = 0.05;

static void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory)
        weft_out_of_memory();
    return memory;
}

static record *find_record(const workbench *bench, const part *subject)
{
    record *found = NULL;
    HASH_FIND(hh, bench->records, &subject->fingerprint, sizeof subject->fingerprint, found);
    return found;
}

static void add_record(workbench *bench, record *added)
{
    HASH_ADD(hh, bench->records, fingerprint, sizeof added->fingerprint, added);
}

/* `best` is NULL to forget them all. */
static void forget_others(workbench *bench, const divided_schedule *best)
{
    record *first = bench->records;
    HASH_CLEAR(hh, bench->records);
    for (record *each = first, *next; each; each = next) {
        next = each->hh.next;
        if (best && map_get(best->by_fingerprint, as_key(each->fingerprint))) {
            add_record(bench, each);
            continue;
        }
        recorded_value *value = NULL, *next_value = NULL;
        LL_FOREACH_SAFE (each->values, value, next_value) {
            weft_array_free(value->array);
            free(value);
        }
        free(each);
    }
}

static void list_values(workbench *bench, weft_context *context)
{
    bench->values = context_new_map(context);
    for (const record *each = bench->records; each; each = each->hh.next)
        for (const recorded_value *value = each->values; value; value = value->next)
            map_put(bench->values, intern_text(context, value->name), value->array);
}

static void record_values(const workbench *bench, const excerpt *run)
{
    int first = run->outputs.count - run->handed_over.count;
    FOR_EACH (const char, name, run->handed_over) {
        const weft_array *array = run->outputs.items[first + name_index];
        recorded_value *value = allocate(sizeof *value + strlen(name) + 1);
        memcpy(value->name, name, strlen(name) + 1);
        value->array = copy_array(run->program.context, array);
        record *home = find_record(bench, run->producers.items[name_index]);
        LL_PREPEND(home->values, value);
    }
}

/* An outermost loop or arm is one step of the entry, under its own name. */
static record *record_of_step(const workbench *bench, const divided_schedule *best,
                              const step *work)
{
    const weft_schedule *schedule = best->schedule;
    const weft_stage *found = map_get(schedule->names, work->name);
    for (const weft_stage *stage = schedule->stages; !work->lanes && stage; stage = stage->next)
        if (stage->scope && scope_toward(NULL, stage->scope)->name == work->name)
            found = stage;
    const part *home = map_get(best->part_of, found);
    return home ? find_record(bench, home) : NULL;
}

static void record_costs(const workbench *bench, const divided_schedule *best, const excerpt *run)
{
    weft_context *context = run->program.context;
    pointer_list steps = entry_steps(run->program.code);
    double *elapsed = ARENA_NEW(context, double, steps.count);
    double *least = ARENA_NEW(context, double, steps.count);
    double deadline = seconds_now() + MOST_PROFILED_SECONDS;
    int count = 0;
    do {
        call_time_steps(run->call, 1, steps.count, elapsed);
        for (int i = 0; i < steps.count; i++)
            least[i] = count ? fmin(least[i], elapsed[i]) : elapsed[i];
    } while (++count < MOST_PROFILED_RUNS && seconds_now() < deadline && !context_failed(context));
    FOR_EACH (const step, work, steps) {
        record *home = record_of_step(bench, best, work);
        if (home)
            home->cost += least[work_index];
    }
}

void record_parts(workbench *bench, const divided_schedule *best)
{
    weft_context *context = best->schedule->context;
    forget_others(bench, best);
    pointer_list unknown = {0};
    FOR_EACH (const part, each, best->parts) {
        if (find_record(bench, each))
            continue;
        record *added = allocate(sizeof *added);
        added->fingerprint = each->fingerprint;
        add_record(bench, added);
        list_append(context, &unknown, each);
    }
    /* A part that is alone hands nothing over, and gets all of the search whatever it costs. */
    if (unknown.count && best->parts.count > 1) {
        scratch_mark start = begin_scratch(context);
        list_values(bench, context);
        excerpt *run = make_open_excerpt(bench, best, &unknown);
        if (run && run_excerpt(run)) {
            record_values(bench, run);
            record_costs(bench, best, run);
        }
        end_scratch(context, &start);
    }
    list_values(bench, context);
}

double recorded_cost(const workbench *bench, const part *subject)
{
    const record *found = find_record(bench, subject);
    return found ? found->cost : 0;
}

void forget_records(workbench *bench)
{
    forget_others(bench, NULL);
}
