/* A few lines of Lua that change a document. */
#pragma once

#include "cache.h"
#include "script.h"

typedef struct WeirPatch WeirPatch;

/* What a patch runs on. */
typedef struct WeirPatchScene WeirPatchScene;

struct WeirPatchScene
{
  WeirCache *cache;
  WeirDocument *document; /* It must exist. */
  WeirNode *old;          /* A copy, or NULL. */
  const WeirMap *row;
  const WeirTable *table;

  /* Sets @value for a column that @row lacks, or leaves it absent, or fails. */
  gboolean (*recall) (const WeirPatchScene *scene, const char *column, WeirValue *value,
                      GError **error);
  /* The patch loads a document that had not been asked for. */
  void (*note_miss) (const WeirPatchScene *scene, const char *id);
};

/* Fails with WEIR_ERROR_INVALID. */
WeirPatch *weir_patch_new (WeirContext *context, const WeirLuaConfig *limits, const char *name,
                           const char *text, GError **error);
void weir_patch_free (WeirPatch *patch);

/* What it changed before it failed is for the caller to undo. */
gboolean weir_patch_run (WeirPatch *patch, const WeirPatchScene *scene, GError **error);
