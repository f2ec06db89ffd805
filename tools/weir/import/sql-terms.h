/* SQL's operators in the expression language, which has no "unknown" and reads null as 0. */
#pragma once

#include "import.h"

typedef enum
{
  WEIR_CONDITION_POSTGRES,
  WEIR_CONDITION_MYSQL,
} WeirConditionDialect;

typedef struct
{
  WeirArena *arena;
  WeirConditionDialect dialect;
  GPtrArray *columns;  /* The field path of each column that is read. */
  const char *caveat;  /* Why the result may differ from the database's; or NULL. */
  gboolean folds_case; /* It compares text without regard to case. */
} WeirTerms;

typedef enum
{
  WEIR_TERM_COMPUTED,
  WEIR_TERM_COLUMN,
  WEIR_TERM_NUMBER,
  WEIR_TERM_STRING,
  WEIR_TERM_PREDICATE,
} WeirTermKind;

/* A part of a condition. Each of its expressions can be an operand of && as it is. */
typedef struct
{
  WeirTermKind kind;
  const char *source;   /* A column's path, a number's digits or a string's text. */
  const char *value;    /* It counts only where `known` holds. */
  const char *known;    /* Holds where it is not NULL. */
  const char *whole;    /* Holds where it is of an integer type. */
  const char *yes, *no; /* Of a predicate: where it is true, and false. Else it is unknown. */
} WeirTerm;

WeirTerm weir_term_column (WeirTerms *terms, const char *name);
WeirTerm weir_term_number (WeirTerms *terms, const char *digits);
WeirTerm weir_term_string (WeirTerms *terms, const char *text);
WeirTerm weir_term_boolean (WeirTerms *terms, gboolean value);
WeirTerm weir_term_null (void);

/* @op is one of + - * / %. */
WeirTerm weir_term_calculate (WeirTerms *terms, WeirTerm a, char op, WeirTerm b);
/* Calls a @function of the expression language that takes one argument. */
WeirTerm weir_term_apply (WeirTerms *terms, const char *function, WeirTerm a);
WeirTerm weir_term_coalesce (WeirTerms *terms, WeirTerm a, WeirTerm b);

/* @op is one of == != < <= > >=. */
WeirTerm weir_term_compare (WeirTerms *terms, WeirTerm a, const char *op, WeirTerm b);
/* @escape may be 0. */
WeirTerm weir_term_like (WeirTerms *terms, WeirTerm a, const char *pattern, char escape,
                         gboolean ignores_case);
WeirTerm weir_term_is_null (WeirTerms *terms, WeirTerm a);
WeirTerm weir_term_is_true (WeirTerms *terms, WeirTerm a);
WeirTerm weir_term_is_same (WeirTerms *terms, WeirTerm a, WeirTerm b);

WeirTerm weir_term_to_predicate (WeirTerms *terms, WeirTerm a);
WeirTerm weir_term_not (WeirTerms *terms, WeirTerm a);
/* OR of one or more, or else AND. */
WeirTerm weir_term_join (WeirTerms *terms, const WeirTerm *parts, guint count, gboolean is_or);
