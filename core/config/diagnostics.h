/* The mistakes in one file, each with its place. */
#pragma once

#include <weir/error.h>
#include <weir/value.h>

/* Counted from 1, and columns in characters. */
typedef struct
{
  guint line, column;
} WeirPlace;

typedef struct
{
  WeirPlace place;
  char *message, *hint;
} WeirDiagnostic;

typedef struct WeirDiagnostics WeirDiagnostics;

WeirDiagnostics *weir_diagnostics_new (const char *path);
void weir_diagnostics_free (WeirDiagnostics *diagnostics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirDiagnostics, weir_diagnostics_free)

/* The file's text, to quote lines from. */
void weir_diagnostics_set_text (WeirDiagnostics *diagnostics, const char *text);
/* Returns "" if there is no such line. */
const char *weir_diagnostics_get_line (const WeirDiagnostics *diagnostics, guint line);

/* @hint may be NULL. */
void weir_diagnostics_add (WeirDiagnostics *diagnostics, WeirPlace place, const char *hint,
                           const char *format, ...) G_GNUC_PRINTF (4, 5);
void weir_diagnostics_add_error (WeirDiagnostics *diagnostics, WeirPlace place,
                                 const GError *error);
guint weir_diagnostics_get_count (const WeirDiagnostics *diagnostics);
/* Its texts may hold secrets. */
const WeirDiagnostic *weir_diagnostics_get (const WeirDiagnostics *diagnostics, guint index);

/* One mistake as a map, with secrets hidden. Counted up from 0, they come in the file's order. */
WeirValue weir_diagnostics_describe (WeirDiagnostics *diagnostics, guint index, WeirArena *arena);

/* In the file's order and with secrets hidden: for people, or as a JSON object on each line.
 * Returns: (transfer full) */
char *weir_diagnostics_format (WeirDiagnostics *diagnostics, gboolean as_json);
