/* The tuner as the rules' adviser: which questions they ask, and which other answers to try. */
#include "compiler/tune/advice.h"

#include "schedules/primitives/primitive.h"
#include "schedules/rules/parameters.h"

#include <math.h>

enum {
    DRAWS_OF_A_KIND = 150, /* that give nothing new, before the next kind of change is drawn */
    BOLD_ODDS = 4,
};

typedef enum answer_scale {
    ONE_OF_A_FEW,
    SMALL_COUNT,
    POWER_OF_TWO,
} answer_scale;

static const answer_scale scales[TOPIC_COUNT] = {
    [TOPIC_SLIDING_ROWS] = POWER_OF_TWO,    [TOPIC_BLOCK_TERMS] = POWER_OF_TWO,
    [TOPIC_ROW_BLOCK] = POWER_OF_TWO,       [TOPIC_DEPTH_UNROLL] = POWER_OF_TWO,
    [TOPIC_TILE_VECTORS] = SMALL_COUNT,     [TOPIC_TILE_ROWS] = SMALL_COUNT,
    [TOPIC_VECTOR_WIDTH] = POWER_OF_TWO,    [TOPIC_ROW_TILE_VECTORS] = POWER_OF_TWO,
    [TOPIC_ROW_TILE_ROWS] = POWER_OF_TWO,   [TOPIC_JAMMED_OUTPUTS] = POWER_OF_TWO,
    [TOPIC_UNROLL_LIMIT] = POWER_OF_TWO,    [TOPIC_CHUNK] = POWER_OF_TWO,
    [TOPIC_REDUCTION_ITEMS] = POWER_OF_TWO, [TOPIC_OUTPUT_ITEMS] = POWER_OF_TWO,
    [TOPIC_STRIP_ROWS] = POWER_OF_TWO,      [TOPIC_DEPTH_BLOCK] = POWER_OF_TWO,
};

/* A choice that the rules made. Its `usual` is the answer that they got. */
typedef struct question {
    uint64_t hash;
    rule_choice asked;
} question;

typedef struct tuning_adviser {
    adviser base;
    const consultation *about;
    const changes *changed;
    pointer_list *questions; /* receives those that are asked, unless it is NULL */
} tuning_adviser;

static void look_up(int count, const answer *answers, uint64_t hash, int64_t *value)
{
    for (int i = 0; i < count; i++)
        if (answers[i].question == hash)
            *value = answers[i].value;
}

/* A stage is surveyed several times, so a question may come again. */
static void note_question(weft_context *context, pointer_list *questions, question asked)
{
    FOR_EACH (question, earlier, *questions) {
        if (earlier->hash == asked.hash) {
            *earlier = asked;
            return;
        }
    }
    list_append(context, questions, arena_copy(context, &asked, sizeof asked));
}

static int64_t advise(adviser *base, const weft_stage *stage, rule_choice asked)
{
    const tuning_adviser *self = (tuning_adviser *)base;
    const advice_memory *memory = self->about->memory;
    uint64_t hash = hash_text(asked.subject, stage->name);
    look_up(memory->count, memory->answers, hash, &asked.usual);
    look_up(self->changed->count, self->changed->answers, hash, &asked.usual);
    bool is_about_structure = asked.subject < TOPIC_BLOCK_TERMS;
    if (self->questions && is_about_structure == self->about->is_about_structure)
        note_question(stage->context, self->questions, (question){hash, asked});
    return asked.usual;
}

/* A step of another part may name a tensor that the rules have yet to make, so one that is refused
 * gets a second chance after them. */
static const weft_schedule *schedule_again(tuning_adviser *advice)
{
    const weft_schedule *best = advice->about->best->schedule;
    weft_schedule *schedule = weft_schedule_create(best->graph, best->target);
    pointer_list refused = {0};
    FOR_EACH (const char, line, best->trace)
        if (schedule && !map_get(advice->about->freed, stage_of_step(best, line)) &&
            !try_trace_step(schedule, line))
            list_append(best->context, &refused, line);
    rule_parameters parameters = default_parameters();
    apply_rules(schedule, &parameters, &advice->base);
    FOR_EACH (const char, line, refused)
        try_trace_step(schedule, line);
    return context_failed(best->context) ? NULL : schedule;
}

static void free_part(const consultation *self, const part *subject)
{
    FOR_EACH (const weft_stage, stage, subject->stages)
        map_put(self->freed, stage, stage);
}

static void free_neighbours(const consultation *self, const part *subject)
{
    FOR_EACH (const weft_stage, stage, subject->stages) {
        FOR_EACH (const weft_stage, source, stage->sources)
            free_part(self, map_get(self->best->part_of, source));
        FOR_EACH (const weft_stage, reader, stage->readers)
            free_part(self, map_get(self->best->part_of, reader));
    }
}

consultation consult_rules(advice_memory *memory, const divided_schedule *best, const part *subject,
                           bool is_about_structure)
{
    consultation self = {memory, best, is_about_structure,
                         .freed = context_new_map(best->schedule->context)};
    free_part(&self, subject);
    if (is_about_structure)
        free_neighbours(&self, subject);
    add_kin(best->schedule, self.freed);
    self.unchanged =
        schedule_again(&(tuning_adviser){{advise}, &self, &(changes){0}, &self.questions});
    return self;
}

const weft_schedule *schedule_with(const consultation *self, const changes *changed)
{
    return schedule_again(&(tuning_adviser){{advise}, self, changed, NULL});
}

/* A size that is not in use starts from a small, a middling or a large value. */
static int64_t draw_first_size(rule_choice asked, dice *chance)
{
    return (int64_t)1 << lround(log2((double)asked.most) * (0.3 + 0.25 * roll(chance, 3)));
}

/* It may be out of range, or the present answer. */
static int64_t draw_value(rule_choice asked, dice *chance)
{
    int64_t now = asked.usual;
    if (scales[asked.subject] == ONE_OF_A_FEW)
        return asked.least + roll(chance, (int)(asked.most - asked.least + 1));
    if (scales[asked.subject] == SMALL_COUNT)
        return (int64_t[]){now + 1, now - 1, now + 2, now - 2, now * 2, now / 2}[roll(chance, 6)];
    if (now <= 1)
        return draw_first_size(asked, chance);
    return (int64_t[]){now * 2, now / 2, now * 4, now / 4, 0}[roll(chance, 5)];
}

/* Taking a cheap stage out of its kernel seldom pays, and networks have many such stages. */
static bool is_long_shot(rule_choice asked)
{
    return asked.usual && (asked.subject == TOPIC_INLINE || asked.subject == TOPIC_POST_OP);
}

static bool draw_answer(const consultation *self, bool is_bold, dice *chance, answer *drawn)
{
    const question *picked = self->questions.items[roll(chance, self->questions.count)];
    rule_choice asked = picked->asked;
    *drawn = (answer){picked->hash, draw_value(asked, chance)};
    return drawn->value != asked.usual && drawn->value >= asked.least &&
           drawn->value <= asked.most && (is_bold || !is_long_shot(asked));
}

/* First come the answers that have never been tried, then those that have not been tried since the
 * best schedule last changed, and then pairs, which can cross a dip. Long shots and pairs
 * are many, so most draws give up without them, and leave the time to another round. */
changes draw_changes(const consultation *self, dice *chance)
{
    bool is_bold = roll(chance, BOLD_ODDS) == 0;
    int most_draws = self->questions.count ? (2 + is_bold) * DRAWS_OF_A_KIND : 0;
    for (int draws = 0; draws < most_draws; draws++) {
        int kind = draws / DRAWS_OF_A_KIND;
        changes drawn = {.count = kind == 2 ? MOST_CHANGES : 1};
        uint64_t hash = 0;
        bool is_valid = true;
        for (int i = 0; i < drawn.count; i++) {
            is_valid &= draw_answer(self, is_bold, chance, &drawn.answers[i]);
            hash += hash_number(drawn.answers[i].question, (uint64_t)drawn.answers[i].value);
        }
        if (is_valid && (kind > 0 || is_first_sight(&self->memory->tried, hash)) &&
            is_first_sight(&self->memory->tried, hash + self->best->fingerprint))
            return drawn;
    }
    return (changes){0};
}

void keep_changes(advice_memory *memory, const changes *changed)
{
    for (int i = 0; i < changed->count; i++) {
        answer *grown = realloc(memory->answers, ((size_t)memory->count + 1) * sizeof(answer));
        if (!grown)
            weft_out_of_memory();
        memory->answers = grown;
        memory->answers[memory->count++] = changed->answers[i];
    }
}

void forget_advice(advice_memory *memory)
{
    free(memory->answers);
    map_clear(&memory->tried);
}
