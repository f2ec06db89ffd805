/* A stage's option table. It drives parsing, defaults, diagnostics, `weir stages`, the JSON Schema
 * and the reference page. The core fills the stage's config struct from it, and frees it. */
#pragma once

#include <weir/expression.h>
#include <weir/field-path.h>

G_BEGIN_DECLS

/* Beside each, the type of the struct member. An option with no value and no default is zero. */
typedef enum
{
  WEIR_OPTION_STRING,     /* char * */
  WEIR_OPTION_BOOLEAN,    /* gboolean */
  WEIR_OPTION_INTEGER,    /* gint64, not negative */
  WEIR_OPTION_DURATION,   /* gint64, microseconds */
  WEIR_OPTION_SIZE,       /* gint64, bytes */
  WEIR_OPTION_CHOICE,     /* int, an index into @choices */
  WEIR_OPTION_URL,        /* char *; a password in it is never printed */
  WEIR_OPTION_SCRIPT,     /* char *; ${...} is left alone */
  WEIR_OPTION_FIELD,      /* WeirFieldPath * */
  WEIR_OPTION_EXPRESSION, /* WeirExpression * */
  WEIR_OPTION_OBJECT,     /* a pointer to @size bytes, filled from @members */
  WEIR_OPTION_GROUP,      /* a struct filled from @members, which users write as the stage's own */
} WeirOptionType;

/* Lists and maps hold the types that are pointers. Neither is ever NULL. */
typedef enum
{
  WEIR_OPTION_REQUIRED = 1 << 0,
  WEIR_OPTION_SECRET = 1 << 1,     /* Never printed. */
  WEIR_OPTION_LIST = 1 << 2,       /* GPtrArray *; users may write a single item bare. */
  WEIR_OPTION_MAP = 1 << 3,        /* GPtrArray * of WeirOptionEntry, in the file's order. */
  WEIR_OPTION_FIELD_KEYS = 1 << 4, /* The map's keys are field paths. */
  WEIR_OPTION_NOT_EMPTY = 1 << 5,  /* For a list whose absence means "all", as [] does not. */
  WEIR_OPTION_WILDCARDS = 1 << 6,  /* Its field paths may have wildcards. */
  WEIR_OPTION_SHORT_FORM = 1 << 7, /* A single value stands for an object's first member. */
} WeirOptionFlags;

typedef struct
{
  char *key;
  WeirFieldPath *field; /* With WEIR_OPTION_FIELD_KEYS. */
  gpointer value;
} WeirOptionEntry;

typedef struct WeirOption WeirOption;

/* A table ends with { 0 }. An object may be among its own members. */
struct WeirOption
{
  const char *name;
  WeirOptionType type;
  WeirOptionFlags flags;
  gsize offset;
  const char *default_value;  /* As a user would write it. */
  const char *summary;        /* Full sentences. */
  const char *const *choices; /* Ends with NULL. An empty string leaves a number unused. */
  const WeirOption *members;
  gsize size;
  gpointer reserved[3];
};

G_END_DECLS
