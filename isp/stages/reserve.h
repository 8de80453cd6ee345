/* A picture for a stage that may never be switched on, which takes its memory only once it is. */
#ifndef HUSH_STAGES_RESERVE_H
#define HUSH_STAGES_RESERVE_H

#include "isp/stages/stage.h"

struct hush_reserve {
    struct hush_gpu_arena *arena;
    struct hush_format format;
    struct hush_picture picture;
};

/* NULL if the device has no room, which is logged once. */
static inline const struct hush_picture *hush_reserve_take(struct hush_reserve *reserve)
{
    const struct hush_format *format = &reserve->format;
    if (!reserve->picture.luma && !hush_gpu_arena_error(reserve->arena)) {
        reserve->picture = hush_picture_create(reserve->arena, format);
        if (format->alpha)
            reserve->picture.alpha =
                hush_gpu_plane_create(reserve->arena, HUSH_PLANE_LUMA, format->width, format->height);
    }
    return hush_gpu_arena_error(reserve->arena) ? NULL : &reserve->picture;
}

/* For pictures of env->format, with an alpha plane only if asked. A stage that starts switched on takes it
 * now. */
static inline void hush_reserve_init(struct hush_reserve *reserve, const struct hush_stage_env *env,
                                     bool alpha, bool now)
{
    *reserve = (struct hush_reserve){.arena = env->arena, .format = env->format};
    reserve->format.alpha &= alpha;
    if (now)
        hush_reserve_take(reserve);
}

#endif
