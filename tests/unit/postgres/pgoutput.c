#include "pgoutput.h"
#include "support.h"

#define SPAN(literal) ((WeirSpan){ literal, sizeof (literal) - 1 })
#define ZERO "\0\0\0\0\0\0\0\0"
#define FRAME(payload) SPAN ("w" ZERO ZERO ZERO payload)

/* Of relation 7, which has three columns. */
#define CHANGE(kind, tuples) FRAME (kind "\0\0\0\7" tuples)
#define TUPLE(tag, a, b, c) tag "\0\3" a b c
#define TEXT(character) "t\0\0\0\1" character

static const guint in_order[] = { 0, 1, 2 };

static WeirRecord *
decode_change (WeirSpan frame, const guint *places, GError **error)
{
  static const WeirColumn columns[] = { { "id", WEIR_TYPE_INTEGER },
                                        { "on", WEIR_TYPE_BOOLEAN },
                                        { "body", WEIR_TYPE_STRING } };
  const WeirTable *table = weir_table_intern (&(WeirTable){ .columns = columns, .n_columns = 3 });
  g_autofree char *copy = g_memdup2 (frame.data, frame.length);
  WeirPgMessage message;

  if (!weir_pg_decode_message ((WeirSpan){ copy, frame.length }, test_arena (), &message, error))
    return NULL;
  return weir_pg_decode_change (&message, table, places, test_arena (), error);
}

static WeirPgMessage
decode (WeirSpan frame)
{
  WeirPgMessage message;

  g_assert_true (weir_pg_decode_message (frame, test_arena (), &message, NULL));
  return message;
}

static void
test_begin_has_the_commit_position_and_a_unix_time (void)
{
  WeirPgMessage message = decode (FRAME ("B"
                                         "\0\0\0\1\0\0\0\2"
                                         "\0\0\0\0\0\0\0\5"
                                         "\xff\0\0\1"));

  g_assert_cmpuint (message.begin.commit_lsn, ==, 0x100000002);
  g_assert_cmpint (message.begin.time, ==, 946684800000005);
  g_assert_cmpuint (message.begin.xid, ==, 0xff000001);
}

static void
test_commit_has_its_end (void)
{
  g_assert_cmpuint (decode (FRAME ("C\0"
                                   "\0\0\0\0\0\0\0\2"
                                   "\0\0\0\0\0\0\0\6" ZERO))
                        .commit.end_lsn,
                    ==, 6);
}

static void
test_keepalive_may_want_a_reply (void)
{
  WeirPgMessage message = decode (SPAN ("k"
                                        "\0\0\0\0\0\0\1\0" ZERO "\1"));

  g_assert_cmpuint (message.keepalive.lsn, ==, 256);
  g_assert_true (message.keepalive.wants_reply);
}

static void
test_relation_lists_its_columns (void)
{
  WeirPgRelation relation = decode (FRAME ("R\0\0\0\7s\0t\0f\0\2"
                                           "\1id\0\0\0\0\x17\xff\xff\xff\xff"
                                           "\0n\0\0\0\4\x13\0\0\0\x9"))
                                .relation;

  g_assert_cmpstr (relation.schema, ==, "s");
  g_assert_cmpstr (relation.name, ==, "t");
  g_assert_true (relation.has_full_identity);
  g_assert_cmpuint (relation.n_columns, ==, 2);
  g_assert_true (relation.columns[0].is_identity && !relation.columns[1].is_identity);
  g_assert_cmpint (relation.columns[0].modifier, ==, -1);
  g_assert_cmpstr (relation.columns[1].name, ==, "n");
  g_assert_cmpuint (relation.columns[1].type, ==, 1043);
}

static void
test_truncate_lists_its_relations (void)
{
  WeirPgMessage message = decode (FRAME ("T\0\0\0\2\1"
                                         "\0\0\0\7"
                                         "\0\0\1\0"));

  g_assert_cmpuint (message.truncate.count, ==, 2);
  g_assert_cmpuint (message.truncate.oids[1], ==, 256);
}

static void
test_values_go_to_their_places (void)
{
  WeirRecord *record = decode_change (CHANGE ("I", TUPLE ("N", "n", TEXT ("4"), TEXT ("t"))),
                                      (const guint[]){ 2, 0, 1 }, NULL);

  g_assert_cmpint (weir_record_get_operation (record), ==, WEIR_OPERATION_INSERT);
  assert_row (weir_record_get_row (record), "{'id':4,'on':true,'body':null}");
}

static void
test_key_tuple_lacks_the_other_columns (void)
{
  WeirRecord *record =
      decode_change (CHANGE ("D", TUPLE ("K", TEXT ("4"), "n", "n")), in_order, NULL);

  assert_row (weir_record_get_row (record), "{'id':4}");
  g_assert_null (weir_record_get_old (record));
}

static void
test_unchanged_value_is_absent (void)
{
  WeirRecord *record = decode_change (
      CHANGE ("U", TUPLE ("K", TEXT ("4"), "n", "n") TUPLE ("N", TEXT ("5"), "n", "u")), in_order,
      NULL);

  assert_row (weir_record_get_row (record), "{'id':5,'on':null}");
}

static void
test_unchanged_value_comes_from_the_old_row (void)
{
  WeirRecord *record = decode_change (CHANGE ("U", TUPLE ("O", TEXT ("4"), "n", TEXT ("x"))
                                                       TUPLE ("N", TEXT ("4"), TEXT ("f"), "u")),
                                      in_order, NULL);

  assert_row (weir_record_get_old (record), "{'id':4,'on':null,'body':'x'}");
  assert_row (weir_record_get_row (record), "{'id':4,'on':false,'body':'x'}");
}

static void
assert_refused (WeirSpan frame)
{
  g_autoptr (GError) error = NULL;

  g_assert_null (decode_change (frame, in_order, &error));
  g_assert_error (error, WEIR_ERROR, WEIR_ERROR_FATAL);
}

static void
test_message_cut_short_is_refused (void)
{
  WeirSpan whole =
      CHANGE ("U", TUPLE ("O", TEXT ("4"), "n", "n") TUPLE ("N", "n", "u", TEXT ("x")));

  for (gsize length = 1; length < whole.length; length++)
    assert_refused ((WeirSpan){ whole.data, length });
}

static void
test_what_protocol_1_lacks_is_refused (void)
{
  assert_refused (FRAME ("S\0\0\0\1\1"));
  assert_refused (FRAME ("T\xff\xff\xff\xff\0"));
  assert_refused (CHANGE ("I", TUPLE ("N", "b\0\0\0\1x", "n", "n")));
  assert_refused (CHANGE ("I", TUPLE ("N", "n", "n", "n") "n"));
  assert_refused (CHANGE ("I", "N\0\2nn"));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/pgoutput/begin-has-the-commit-position-and-a-unix-time",
                   test_begin_has_the_commit_position_and_a_unix_time);
  g_test_add_func ("/pgoutput/commit-has-its-end", test_commit_has_its_end);
  g_test_add_func ("/pgoutput/keepalive-may-want-a-reply", test_keepalive_may_want_a_reply);
  g_test_add_func ("/pgoutput/relation-lists-its-columns", test_relation_lists_its_columns);
  g_test_add_func ("/pgoutput/truncate-lists-its-relations", test_truncate_lists_its_relations);
  g_test_add_func ("/pgoutput/values-go-to-their-places", test_values_go_to_their_places);
  g_test_add_func ("/pgoutput/key-tuple-lacks-the-other-columns",
                   test_key_tuple_lacks_the_other_columns);
  g_test_add_func ("/pgoutput/unchanged-value-is-absent", test_unchanged_value_is_absent);
  g_test_add_func ("/pgoutput/unchanged-value-comes-from-the-old-row",
                   test_unchanged_value_comes_from_the_old_row);
  g_test_add_func ("/pgoutput/message-cut-short-is-refused", test_message_cut_short_is_refused);
  g_test_add_func ("/pgoutput/what-protocol-1-lacks-is-refused",
                   test_what_protocol_1_lacks_is_refused);
  return g_test_run ();
}
