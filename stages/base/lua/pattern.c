#include "pattern.h"

#define MAX_NESTING 200

/* Looking at this many characters counts as a step. */
#define WORK_PER_STEP 16
#define WORK_PER_CHARGE 256

/* One character, class or set of the pattern. */
typedef struct
{
  const char *start, *end;
} Item;

static inline void
work (WeirLuaMatcher *matcher, gsize amount)
{
  matcher->work += amount;
  if (matcher->work >= WORK_PER_CHARGE)
    {
      weir_lua_charge (matcher->L, (gint64) (matcher->work / WORK_PER_STEP));
      matcher->work = 0;
    }
}

static G_NORETURN void
refuse (const WeirLuaMatcher *matcher, const char *problem)
{
  luaL_error (matcher->L, "malformed pattern (%s)", problem);
  g_assert_not_reached ();
}

static Item
read_item (WeirLuaMatcher *matcher, const char *p)
{
  const char *end = matcher->pattern_end, *first, *q;

  if (*p == '%' && p + 1 == end)
    refuse (matcher, "ends with '%'");
  if (*p != '[')
    return (Item){ p, p + (*p == '%' ? 2 : 1) };

  first = p + 1 + (p + 1 < end && p[1] == '^');
  for (q = first; q < end && (*q != ']' || q == first);)
    q += *q == '%' ? 2 : 1;
  if (q >= end)
    refuse (matcher, "missing ']'");
  work (matcher, (gsize) (q - p));
  return (Item){ p, q + 1 };
}

static gboolean
is_in_class (char letter, guchar c)
{
  static const guint16 classes['z' + 1] = {
    ['a'] = G_ASCII_ALPHA, ['c'] = G_ASCII_CNTRL,  ['d'] = G_ASCII_DIGIT, ['g'] = G_ASCII_GRAPH,
    ['l'] = G_ASCII_LOWER, ['p'] = G_ASCII_PUNCT,  ['s'] = G_ASCII_SPACE, ['u'] = G_ASCII_UPPER,
    ['w'] = G_ASCII_ALNUM, ['x'] = G_ASCII_XDIGIT,
  };
  guint16 class = g_ascii_isalpha (letter) ? classes[letter | 0x20] : 0;

  /* GLib does not count the vertical tab as a space. */
  guint16 traits = g_ascii_table[c] | (c == '\v' ? G_ASCII_SPACE : 0);

  if (class == 0)
    return (guchar) letter == c;
  return ((traits & class) != 0) == g_ascii_islower (letter);
}

static gboolean
is_in_set (Item set, guchar c)
{
  gboolean is_negated = set.start[1] == '^', found = FALSE;
  const char *last = set.end - 1;

  for (const char *p = set.start + 1 + is_negated; !found && p < last; p++)
    if (*p == '%')
      found = is_in_class (*++p, c);
    else if (p + 2 < last && p[1] == '-')
      {
        found = (guchar) p[0] <= c && c <= (guchar) p[2];
        p += 2;
      }
    else
      found = (guchar) *p == c;
  return found != is_negated;
}

static inline gboolean
accepts (WeirLuaMatcher *matcher, Item item, const char *at)
{
  work (matcher, (gsize) (item.end - item.start));
  if (at == matcher->text_end)
    return FALSE;
  if (*item.start == '[')
    return is_in_set (item, (guchar) *at);
  if (*item.start == '%')
    return is_in_class (item.start[1], (guchar) *at);
  return *item.start == '.' || *item.start == *at;
}

static const char *
skip_balanced (WeirLuaMatcher *matcher, const char *at, char open, char close)
{
  gsize depth = 1;

  if (at == matcher->text_end || *at != open)
    return NULL;
  for (at++; depth > 0 && at < matcher->text_end; at++)
    {
      work (matcher, 1);
      if (*at == close)
        depth--;
      else if (*at == open)
        depth++;
    }
  return depth == 0 ? at : NULL;
}

static const char *
skip_repeat (WeirLuaMatcher *matcher, const char *at, guint number)
{
  const WeirLuaCapture *capture;
  gsize length;

  if (number == 0 || number > matcher->n_captures || matcher->captures[number - 1].end == NULL)
    refuse (matcher, "invalid capture index");
  capture = &matcher->captures[number - 1];
  length = (gsize) (capture->end - capture->start);
  work (matcher, length / WORK_PER_STEP);
  return !capture->is_position && length <= (gsize) (matcher->text_end - at)
                 && memcmp (at, capture->start, length) == 0
             ? at + length
             : NULL;
}

/* %b, %f and %1 to %9, which take no quantifier. Moves @p past it. */
static const char *
skip_special (WeirLuaMatcher *matcher, const char *at, const char **p)
{
  char letter = (*p)[1];
  const char *argument = *p += 2;
  Item set;

  if (letter == 'b')
    {
      if (matcher->pattern_end - argument < 2)
        refuse (matcher, "missing arguments to '%b'");
      *p += 2;
      return skip_balanced (matcher, at, argument[0], argument[1]);
    }
  if (letter != 'f')
    return skip_repeat (matcher, at, (guint) (letter - '0'));

  if (argument == matcher->pattern_end || *argument != '[')
    refuse (matcher, "missing '[' after '%f'");
  set = read_item (matcher, argument);
  *p = set.end;
  return !is_in_set (set, at > matcher->text ? (guchar) at[-1] : 0)
                 && is_in_set (set, at < matcher->text_end ? (guchar) *at : 0)
             ? at
             : NULL;
}

static const char *match_rest (WeirLuaMatcher *matcher, const char *at, const char *p, guint depth);

/* At a parenthesis. What it does to the captures is undone if the rest does not match. */
static const char *
match_capture (WeirLuaMatcher *matcher, const char *at, const char *p, guint depth)
{
  gboolean is_position = *p == '(' && p + 1 < matcher->pattern_end && p[1] == ')';
  guint count = matcher->n_captures, open = count;
  const char *end;

  if (*p == '(')
    {
      if (count == WEIR_LUA_MAX_CAPTURES)
        refuse (matcher, "too many captures");
      matcher->captures[matcher->n_captures++] =
          (WeirLuaCapture){ at, is_position ? at : NULL, is_position };
    }
  else
    {
      while (open > 0 && matcher->captures[open - 1].end != NULL)
        open--;
      if (open-- == 0)
        refuse (matcher, "unmatched ')'");
      matcher->captures[open].end = at;
    }

  end = match_rest (matcher, at, p + 1 + is_position, depth + 1);
  if (end == NULL)
    {
      matcher->n_captures = count;
      matcher->captures[open].end = NULL;
    }
  return end;
}

/* Tries each number of repeats, the fewest first for `-` and otherwise the most. */
static const char *
match_repeats (WeirLuaMatcher *matcher, const char *at, Item item, guint depth)
{
  char quantifier = *item.end;
  const char *end;
  gssize count = 0;

  if (quantifier == '-')
    {
      while ((end = match_rest (matcher, at, item.end + 1, depth + 1)) == NULL
             && accepts (matcher, item, at))
        at++;
      return end;
    }

  while ((quantifier != '?' || count == 0) && accepts (matcher, item, at + count))
    count++;
  for (end = NULL; end == NULL && count >= (quantifier == '+'); count--)
    end = match_rest (matcher, at + count, item.end + 1, depth + 1);
  return end;
}

static const char *
match_rest (WeirLuaMatcher *matcher, const char *at, const char *p, guint depth)
{
  const char *end = matcher->pattern_end;

  if (depth > MAX_NESTING)
    refuse (matcher, "too complex");
  while (at != NULL && p < end)
    {
      Item item;

      work (matcher, 1);
      if (*p == '(' || *p == ')')
        return match_capture (matcher, at, p, depth);
      if (*p == '$' && p + 1 == end)
        return at == matcher->text_end ? at : NULL;
      if (*p == '%' && p + 1 < end && (p[1] == 'b' || p[1] == 'f' || g_ascii_isdigit (p[1])))
        {
          at = skip_special (matcher, at, &p);
          continue;
        }

      item = read_item (matcher, p);
      p = item.end;
      if (p < end && (*p == '*' || *p == '+' || *p == '-' || *p == '?'))
        return match_repeats (matcher, at, item, depth);
      at = accepts (matcher, item, at) ? at + 1 : NULL;
    }
  return at;
}

const char *
weir_lua_match (WeirLuaMatcher *matcher, const char *at)
{
  matcher->n_captures = 0;
  work (matcher, 1);
  return match_rest (matcher, at, matcher->pattern, 0);
}
