#pragma once

#include <weir/checkpoint.h>

/* Takes each of @marks that is past the checkpoint's own, and adds those to @moved unless NULL. */
void weir_checkpoint_advance (WeirCheckpoint *checkpoint, const WeirCheckpoint *marks,
                              WeirCheckpoint *moved);

/* For each partition that both have, the earlier mark. */
WeirCheckpoint *weir_checkpoint_intersect (const WeirCheckpoint *a, const WeirCheckpoint *b);

void weir_checkpoint_clear (WeirCheckpoint *checkpoint);
