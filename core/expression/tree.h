/* A compiled expression, as the parser builds it and the evaluator walks it. */
#pragma once

#include "compile.h"

#include <weir/error.h>
#include <weir/field-path.h>

#define WEIR_MAX_OPERANDS 4

typedef enum
{
  WEIR_OPERATOR_ADD,
  WEIR_OPERATOR_SUBTRACT,
  WEIR_OPERATOR_MULTIPLY,
  WEIR_OPERATOR_DIVIDE,
  WEIR_OPERATOR_REMAINDER,
  WEIR_OPERATOR_EQUAL,
  WEIR_OPERATOR_NOT_EQUAL,
  WEIR_OPERATOR_LESS,
  WEIR_OPERATOR_LESS_EQUAL,
  WEIR_OPERATOR_GREATER,
  WEIR_OPERATOR_GREATER_EQUAL,
  WEIR_OPERATOR_AND,
  WEIR_OPERATOR_OR,
  WEIR_OPERATOR_NEGATE,
  WEIR_OPERATOR_NOT,
  WEIR_OPERATOR_EMPTY,
  WEIR_OPERATOR_CHOOSE, /* ?: */
  WEIR_OPERATOR_MEMBER, /* . and [] */
  WEIR_OPERATOR_JOIN,   /* Text around ${...}. */
  WEIR_OPERATOR_CONSTANT,
  WEIR_OPERATOR_CALL,
} WeirOperator;

/* What a function is called with. */
typedef struct
{
  const WeirRecord *record;
  WeirArena *arena;
  WeirFieldPath *path; /* The first argument of a function that takes_path. */
  WeirValue arguments[WEIR_MAX_OPERANDS];
} WeirCall;

typedef struct
{
  const char *name;
  guint n_arguments;
  gboolean takes_path;
  WeirExpressionReads reads;
  gboolean (*call) (const WeirCall *call, WeirValue *result, GError **error);
} WeirFunction;

typedef struct WeirNode WeirNode;

struct WeirNode
{
  WeirOperator op;
  guint depth;
  WeirNode *operands[WEIR_MAX_OPERANDS];
  WeirValue constant;
  const WeirFunction *function;
  WeirFieldPath *path; /* Where the path is known when compiling. */
};

struct WeirExpression
{
  WeirArena *arena;
  GPtrArray *paths;
  const char *text;
  WeirNode *root;
  WeirExpressionReads reads;
};

/* Ends with { 0 }. A name with a dot is a member of `meta`, which takes no parentheses. */
extern const WeirFunction weir_functions[];
/* row.NAME and old.NAME. */
extern const WeirFunction weir_row_function, weir_old_function;

/* Conversions as the language makes them. */
gboolean weir_coerce_boolean (WeirValue value, gboolean *boolean, GError **error);
WeirSpan weir_coerce_text (WeirValue value, WeirArena *arena);
const char *weir_coerce_string (WeirValue value, WeirArena *arena);

gboolean weir_operate_arithmetic (WeirOperator op, WeirValue a, WeirValue b, WeirArena *arena,
                                  WeirValue *result, GError **error);
gboolean weir_operate_comparison (WeirOperator op, WeirValue a, WeirValue b, WeirArena *arena,
                                  WeirValue *result, GError **error);
