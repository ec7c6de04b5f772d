/* The search climbs in rounds. A round picks one part of the best schedule, by its share of the
 * time, and draws candidates of one kind for it until one wins. Only the parts in which a candidate
 * differs are compiled, checked and raced. */
#include "compiler/tune/moves.h"
#include "compiler/tune/race.h"
#include "compiler/tune/search.h"

#include <string.h>

enum {
    CANDIDATES_IN_A_ROUND = 10,
    DRAWS_IN_A_ROUND = 60, /* most moves do not apply, or give a schedule that has been seen */
    /* After this many rounds in a row with no candidate, there is nothing left to try. */
    MOST_IDLE_ROUNDS = 40,
};

static const double SECONDS_FOR_A_PART = 10;
static const double LEAST_BUDGETED_SHARE = 0.05;
/* A winner runs a second, longer race, since one of many candidates wins the first by luck. */
static const double FIRST_RACE_SECONDS = 0.03;
static const double SECOND_RACE_SECONDS = 0.15;

typedef enum round_kind {
    STRUCTURE,
    CONFIGURATION,
    EDITS,
} round_kind;

/* Structure comes first, since a change there undoes the rest. A kind that wins is tried again. */
static const round_kind cycle[] = {STRUCTURE, CONFIGURATION, CONFIGURATION, EDITS};

typedef struct search_round {
    search *owner;
    divided_schedule best;
    const part *subject;
    round_kind kind;
    consultation rules;   /* unless the round is one of edits */
    pointer_list holders; /* the excerpts of the best schedule so far */
    int candidate_count;
    bool has_winner;
    bool is_used_up;
    bool is_shared; /* the observer has used the context, and so may point into this memory */
} search_round;

weft_schedule *replay_best(const search *self)
{
    weft_schedule *schedule = weft_schedule_create(self->start->graph, self->start->target);
    if (self->best)
        weft_replay(schedule, self->best, strlen(self->best), "the tuner's schedule");
    /* A stage that the file does not name would get the default rules when it is replayed. */
    for (weft_stage *stage = weft_first_stage(schedule); stage; stage = stage->next)
        if (!stage->has_steps)
            weft_keep(stage);
    return context_failed(self->context) ? NULL : schedule;
}

void adopt_as_best(search *self, const weft_schedule *schedule)
{
    const char *text = weft_schedule_text(schedule);
    if (!text)
        return;
    free(self->best);
    self->best = strdup(text);
    if (!self->best)
        weft_out_of_memory();
}

void forgive_candidate(search *self)
{
    weft_status status = weft_context_status(self->context);
    self->progress.disagreed += status == WEFT_BAD_DATA;
    if (status == WEFT_BAD_DATA || status == WEFT_UNSUPPORTED || status == WEFT_ILLEGAL_SCHEDULE)
        weft_clear_error(self->context);
}

static double cost_of(const search *self, const pointer_list *parts)
{
    double cost = 0;
    FOR_EACH (const part, each, *parts)
        cost += recorded_cost(&self->bench, each);
    return cost;
}

static double default_budget(const search *self, const pointer_list *parts)
{
    double least = LEAST_BUDGETED_SHARE * cost_of(self, parts);
    int count = 0;
    FOR_EACH (const part, each, *parts)
        count += recorded_cost(&self->bench, each) >= least;
    return SECONDS_FOR_A_PART * (double)greater(count, 1);
}

static const part *draw_part(search *self, const pointer_list *parts)
{
    double left = erand48(self->chance.state) * cost_of(self, parts);
    FOR_EACH (const part, each, *parts)
        if ((left -= recorded_cost(&self->bench, each)) < 0)
            return each;
    return parts->items[parts->count - 1];
}

static bool goes_on(search *self)
{
    self->progress.seconds = seconds_now() - self->began;
    return !self->is_stopped && !context_failed(self->context) &&
           (self->progress.budget == 0 || self->progress.seconds < self->progress.budget);
}

static excerpt *find_holder(search_round *self, const pointer_list *parts)
{
    FOR_EACH (excerpt, known, self->holders)
        if (known->fingerprint == fingerprint_of_parts(parts))
            return known;
    excerpt *made = make_excerpt(&self->owner->bench, &self->best, parts);
    if (!made || !run_excerpt(made))
        return NULL;
    prepare_to_race(made->call);
    list_append(self->owner->context, &self->holders, made);
    return made;
}

/* How many times as fast the candidate's own parts are as those that they replace, or 0. */
static double challenge(search_round *self, excerpt *holder, const divided_schedule *candidate)
{
    search *owner = self->owner;
    pointer_list parts = differing_parts(candidate, &self->best);
    excerpt *challenger = make_excerpt(&owner->bench, candidate, &parts);
    if (!challenger || is_hopeless(holder->program.code, challenger->program.code))
        return 0;
    self->candidate_count++;
    if (run_excerpt(challenger))
        compare_excerpt(&owner->bench, challenger);
    if (context_failed(owner->context))
        return 0;
    owner->progress.timed++;
    return race(holder->call, challenger->call, FIRST_RACE_SECONDS) > 0
               ? race(holder->call, challenger->call, SECOND_RACE_SECONDS)
               : 0;
}

static void try_candidate(search_round *self, const weft_schedule *schedule, const changes *changed)
{
    search *owner = self->owner;
    divided_schedule candidate = divide_schedule(schedule);
    if (!is_first_sight(&owner->seen, candidate.fingerprint))
        return;
    pointer_list replaced = differing_parts(&self->best, &candidate);
    excerpt *holder = find_holder(self, &replaced);
    if (!holder)
        return;
    scratch_mark start = begin_scratch(owner->context);
    double gain = challenge(self, holder, &candidate);
    forgive_candidate(owner);
    end_scratch(owner->context, &start);
    if (gain == 0)
        return;
    double whole = cost_of(owner, &self->best.parts);
    double share = whole > 0 ? cost_of(owner, &replaced) / whole : 1;
    owner->progress.speedup /= 1 - share + share / gain;
    adopt_as_best(owner, schedule);
    keep_changes(&owner->advice, changed);
    self->has_winner = true;
}

static void draw_candidate(search_round *self, bool is_first)
{
    search *owner = self->owner;
    changes changed = {0};
    const weft_schedule *schedule = NULL;
    if (self->kind == EDITS) {
        schedule = random_neighbour(self->best.schedule, self->subject, &owner->chance);
    } else if (is_first) {
        schedule = self->rules.unchanged;
    } else {
        changed = draw_changes(&self->rules, &owner->chance);
        self->is_used_up = !changed.count;
        schedule = changed.count ? schedule_with(&self->rules, &changed) : NULL;
    }
    if (schedule)
        try_candidate(self, schedule, &changed);
}

static void tell_observer(search_round *self)
{
    search *owner = self->owner;
    uint64_t uses = context_use_count(owner->context);
    owner->progress.seconds = seconds_now() - owner->began;
    if (owner->observe && !context_failed(owner->context))
        owner->is_stopped = !owner->observe(owner->observer_state, &owner->progress);
    self->is_shared |= context_use_count(owner->context) != uses;
}

static void draw_candidates(search_round *self)
{
    weft_context *context = self->owner->context;
    for (int draws = 0; draws < DRAWS_IN_A_ROUND && self->candidate_count < CANDIDATES_IN_A_ROUND &&
                        !self->has_winner && !self->is_used_up && goes_on(self->owner);
         draws++) {
        int holder_count = self->holders.count;
        int candidate_count = self->candidate_count;
        scratch_mark start = begin_scratch(context);
        draw_candidate(self, draws == 0);
        /* A new holder serves for the rest of the round. */
        if (self->holders.count > holder_count)
            keep_scratch(context, &start);
        else
            end_scratch(context, &start);
        if (self->candidate_count > candidate_count)
            tell_observer(self);
    }
}

static void play_round(search_round *self, const weft_schedule *best)
{
    search *owner = self->owner;
    self->best = divide_schedule(best);
    is_first_sight(&owner->seen, self->best.fingerprint);
    record_parts(&owner->bench, &self->best);
    if (owner->progress.budget == 0)
        owner->progress.budget = default_budget(owner, &self->best.parts);
    self->subject = draw_part(owner, &self->best.parts);
    const void *key = as_key(hash_text(0, self->subject->name));
    const round_kind *place = map_get(&owner->rounds, key);
    place = place && place < cycle + COUNT_OF(cycle) ? place : cycle;
    self->kind = *place;
    if (self->kind != EDITS)
        self->rules =
            consult_rules(&owner->advice, &self->best, self->subject, self->kind == STRUCTURE);
    draw_candidates(self);
    map_put(&owner->rounds, key, self->has_winner ? place : place + 1);
}

void run_rounds(search *self)
{
    for (int idle = 0; idle < MOST_IDLE_ROUNDS && goes_on(self);) {
        scratch_mark start = begin_scratch(self->context);
        search_round present = {.owner = self};
        const weft_schedule *best = replay_best(self);
        if (best)
            play_round(&present, best);
        idle = present.candidate_count ? 0 : idle + 1;
        if (present.is_shared)
            keep_scratch(self->context, &start);
        else
            end_scratch(self->context, &start);
    }
}
