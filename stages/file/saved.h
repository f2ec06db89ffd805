/* What the destination stores with its marks, to know its file again and to cut it back. */
#pragma once

#include <weir/weir.h>

typedef struct
{
  char *name, *format;
  guint64 length, fingerprint;
  gboolean was_reset; /* `weir reset` has run since. */
  char *encoder;      /* Its state. May be NULL. */
} WeirFileSaved;

void weir_file_saved_clear (WeirFileSaved *saved);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (WeirFileSaved, weir_file_saved_clear)

/* Leaves @saved zero if there is no state. */
gboolean weir_file_saved_load (const WeirContext *context, WeirFileSaved *saved, GError **error);
void weir_file_saved_store (WeirContext *context, const WeirFileSaved *saved);
