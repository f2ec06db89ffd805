#pragma once

#include "node.h"

struct WeirNodeItems
{
  WeirNode *first, *last, *cursor;
  guint count, cursor_index, n_buckets;
  WeirNode **buckets;
  WeirNode *watcher;    /* The copy that has yet to be made. */
  const GPtrArray *key; /* Of a list that has labels. */
};

static inline gboolean
is_map (const WeirNode *node)
{
  return node->value.type == WEIR_TYPE_MAP;
}

void weir_measure_name (WeirSpan name, WeirMeasure *measure);
