/* Which stages a device stores in textures. */
#include "schedules/rules/device/device.h"

/* The loads of an unrolled loop become vectors too, in the pass that shares loads. */
static bool reads_whole_texels(const weft_stage *reader, weft_expr *read)
{
    for (int i = 0; i < reader->loop_count; i++)
        if (moves_whole_texels(reader->loops[i], read))
            return true;
    return false;
}

static bool is_read_in_whole_texels(const weft_stage *stage)
{
    FOR_EACH (const weft_stage, reader, stage->readers) {
        pointer_list reads = stage_reads(reader);
        FOR_EACH (weft_expr, read, reads)
            if (producer_of(stage->schedule, read->tensor) == stage &&
                !reads_whole_texels(reader, read))
                return false;
    }
    return true;
}

void consider_texture(planner *rules, weft_stage *stage)
{
    if (rules->target->device.texture_side && !is_kept_in_memory(stage) &&
        reuse_of(rules, stage) >= rules->parameters->least_texture_reuse &&
        is_read_in_whole_texels(stage))
        accepted(rules, weft_store_in(stage, WEFT_TEXTURE));
}
