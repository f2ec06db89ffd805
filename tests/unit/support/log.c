#include "log.h"

static void
assert_redacted (const char *text, const char *expected)
{
  g_autofree char *redacted = weir_redact (text);

  g_assert_cmpstr (redacted, ==, expected);
}

static void
test_what_is_written_like_a_password_is_hidden (void)
{
  assert_redacted ("at postgres://me:p@ss/1@db/x", "at postgres://me:***@db/x");
  assert_redacted ("postgres://db/x?password=a1&user=me", "postgres://db/x?password=***&user=me");
  assert_redacted ("host=db password = 'a b' user=me", "host=db password = *** user=me");
  assert_redacted ("UID=me;PWD={a;b};X=1", "UID=me;PWD=***;X=1");
  assert_redacted ("UID=me;PWD={a}};b}}};X=1", "UID=me;PWD=***;X=1");
  assert_redacted ("odbc:Pwd=a b&c;X=1", "odbc:Pwd=***;X=1");
  assert_redacted ("UID=me;PWD={not;closed", "UID=me;PWD=***");
  assert_redacted ("{api_token: \"a b\", c: d}", "{api_token: ***, c: d}");
}

static void
test_other_text_is_left_alone (void)
{
  static const char *const texts[] = { "postgres://me@db:5432/x", "password authentication failed",
                                       "token: it has expired" };

  for (gsize i = 0; i < G_N_ELEMENTS (texts); i++)
    assert_redacted (texts[i], texts[i]);
}

static void
test_a_known_secret_is_hidden_anywhere (void)
{
  weir_secret_add ("sesame");
  assert_redacted ("open sesame, sesame", "open ***, ***");
}

static void
test_a_secret_that_holds_another_is_hidden_whole (void)
{
  weir_secret_add ("tiger");
  weir_secret_add ("tiger-lily-42");
  assert_redacted ("tiger-lily-42", "***");
}

static void
test_the_password_of_a_url_is_hidden_decoded_and_in_pieces (void)
{
  weir_secret_add_url ("postgres://me:left%21@right@db/x");
  assert_redacted ("left!@right", "***");
  assert_redacted ("no host \"right@db\"", "no host \"***@db\"");
}

static void
test_the_password_of_a_url_may_hold_a_space (void)
{
  weir_secret_add_url ("postgres://me:correct horse@db/x");
  assert_redacted ("postgres://me:correct horse@db/x", "postgres://me:***@db/x");
}

static void
test_a_password_equal_to_the_user_is_not_given_away (void)
{
  weir_secret_add_url ("postgres://admin:admin@db/x");
  assert_redacted ("role admin at postgres://admin:admin@db",
                   "role admin at postgres://admin:***@db");
}

static void
test_data_cannot_drive_the_terminal (void)
{
  assert_redacted ("a\033[2J\rb\n\xff", "a?[2J?b\n\xef\xbf\xbd");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/log/what-is-written-like-a-password-is-hidden",
                   test_what_is_written_like_a_password_is_hidden);
  g_test_add_func ("/log/other-text-is-left-alone", test_other_text_is_left_alone);
  g_test_add_func ("/log/a-known-secret-is-hidden-anywhere",
                   test_a_known_secret_is_hidden_anywhere);
  g_test_add_func ("/log/a-secret-that-holds-another-is-hidden-whole",
                   test_a_secret_that_holds_another_is_hidden_whole);
  g_test_add_func ("/log/the-password-of-a-url-is-hidden-decoded-and-in-pieces",
                   test_the_password_of_a_url_is_hidden_decoded_and_in_pieces);
  g_test_add_func ("/log/the-password-of-a-url-may-hold-a-space",
                   test_the_password_of_a_url_may_hold_a_space);
  g_test_add_func ("/log/a-password-equal-to-the-user-is-not-given-away",
                   test_a_password_equal_to_the_user_is_not_given_away);
  g_test_add_func ("/log/data-cannot-drive-the-terminal", test_data_cannot_drive_the_terminal);
  return g_test_run ();
}
