/* The latest entries of a stream, in a fixed amount of memory. */
#pragma once

#include "digest.h"

typedef struct WeirWindow WeirWindow;

typedef struct
{
  WeirDigest identity, content;
  gint64 time;
} WeirWindowEntry;

/* Takes 56 bytes for each entry. Returns NULL if there is not that much. */
WeirWindow *weir_window_new (gsize capacity);
void weir_window_free (WeirWindow *window);

/* Once the window is full, this takes the place of the oldest. */
void weir_window_add (WeirWindow *window, WeirWindowEntry entry);
/* The newest entry with this identity, or NULL. */
const WeirWindowEntry *weir_window_find (const WeirWindow *window, WeirDigest identity);
