#pragma once

#include "script.h"

/* For a truncate that names no lane. */
#define WEIR_LUA_EVERY_LANE G_MAXUINT

typedef struct
{
  WeirLuaConfig script;
  GPtrArray *lanes;
} WeirLuaProcessorConfig;

/* Where a record goes, and as what. */
typedef struct
{
  const char *schema, *table;
  const char *const *key; /* Ends with NULL. If NULL, the key follows its columns. */
  WeirOperation operation;
  guint lane;
} WeirLuaAddress;

/* A record that a handler returned or emitted. It lasts until the next call. */
typedef struct WeirLuaResult WeirLuaResult;
struct WeirLuaResult
{
  WeirLuaRow row;
  WeirLuaAddress address;
  const WeirMap *attributes, *old_attributes; /* NULL if the script did not touch them. */
  WeirLuaResult *next;
};

/* What one handler call works on and gives. */
typedef struct
{
  const WeirRecord *record;
  gboolean is_partial; /* The row lacks columns of its table. */
  WeirLuaAddress address;
  int key, attributes; /* Anchors of the members of `meta` that have been used. */
  const WeirMap *old_attributes;
  WeirLuaResult *first, *last;
} WeirLuaTask;

/* meta.c: `meta` and weir.emit. */
typedef struct
{
  const GPtrArray *lanes;
  int metatable;
  guint64 task_number;
  WeirLuaTask task;
} WeirLuaMeta;

void weir_lua_meta_prepare (lua_State *L, gpointer meta);
void weir_lua_meta_start (WeirLuaMeta *meta, const WeirRecord *record, gboolean is_partial);
void weir_lua_meta_push (lua_State *L, WeirLuaMeta *meta);
/* Adds the row at @index, or no row if that is 0, with what `meta` now says. */
WeirLuaResult *weir_lua_meta_add_result (lua_State *L, WeirLuaMeta *meta, int index);

/* layout.c: from a result to a record, with a table that describes it. */
typedef struct WeirLuaLayouts WeirLuaLayouts;

/* With @deletes_differ, a delete does not tell which columns the script keeps in other rows. */
WeirLuaLayouts *weir_lua_layouts_new (WeirContext *context, gboolean deletes_differ);
void weir_lua_layouts_free (WeirLuaLayouts *layouts);
/* Whether any row has gone to another table than its own. */
gboolean weir_lua_layouts_have_routed (const WeirLuaLayouts *layouts);
/* @has_new_key tells whether the script wrote a key column that is not one of the source's. */
WeirRecord *weir_lua_make_record (WeirLuaLayouts *layouts, const WeirLuaTask *task,
                                  const WeirLuaResult *result, WeirArena *arena,
                                  gboolean *has_new_key);

/* describe.c */
typedef struct
{
  WeirSpan name;
  int base, edit; /* Its place in one of the two, and -1. */
} WeirLuaField;

/* The fields that a map of @shape has after the edits. Returns: (transfer full) */
GArray *weir_lua_arrange (const WeirShape *shape, gsize count, const WeirLuaRow *row);

typedef enum
{
  WEIR_LUA_DESCRIBE_KEY_ONLY = 1 << 0, /* No other column gets a type. */
  WEIR_LUA_DESCRIBE_NO_DERIVED = 1 << 1,
} WeirLuaDescribeFlags;

const WeirTable *weir_lua_describe (const WeirLuaTask *task, const WeirLuaResult *result,
                                    WeirLuaDescribeFlags flags, gboolean *has_new_key);
const WeirTable *weir_lua_describe_truncate (const WeirTable *source,
                                             const WeirLuaAddress *address);

/* key-change.c */
typedef struct
{
  WeirRecord *record;
  guint lane;
  gboolean has_new_key;
} WeirLuaOutput;

/* A copy of a delete, with only the columns of its key. */
WeirRecord *weir_lua_keep_key (const WeirRecord *delete, WeirArena *arena);
/* The old row's delete, and the new row's upsert. */
WeirRecord *weir_lua_make_delete (const WeirRecord *update, WeirArena *arena);
WeirRecord *weir_lua_make_upsert (const WeirRecord *update, WeirArena *arena);
/* @outputs has @n_deletes from the first of those, and then the second's. Joins those that stay in
 * one table, and leaves NULL in their deletes' places. */
gboolean weir_lua_join_halves (GArray *outputs, guint n_deletes, gboolean is_partial,
                               WeirArena *arena, GError **error);
/* @outputs has @n_updates from an update, and then those of its old row's delete. Gives each update
 * the key that its row had, and removes the rest. */
void weir_lua_add_old_keys (GArray *outputs, guint n_updates, WeirArena *arena);
