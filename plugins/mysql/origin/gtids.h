/* Global transaction ids of either server, and sets of them. */
#pragma once

#include <weir/weir.h>

#define WEIR_MYSQL_MAX_TAG 32

/* Who numbers the transactions. MariaDB's domain is in the last four bytes of @uuid. */
typedef struct
{
  guint8 uuid[16];
  char tag[WEIR_MYSQL_MAX_TAG + 1]; /* Padded with NULs. */
} WeirMysqlSequence;

typedef struct
{
  WeirMysqlSequence sequence;
  guint32 server; /* Only MariaDB's has one. */
  guint64 number; /* 0 if the transaction has no id. */
} WeirMysqlGtid;

WeirMysqlSequence weir_mysql_sequence_of_domain (guint32 domain);
void weir_mysql_gtid_append (const WeirMysqlGtid *gtid, gboolean is_mariadb, GString *out);

/* MariaDB's has each domain's last id, which stands for those before it too. */
typedef struct WeirMysqlGtids WeirMysqlGtids;

/* As the server spells it. Returns NULL if @text is no such set. */
WeirMysqlGtids *weir_mysql_gtids_parse (const char *text, gboolean is_mariadb);
WeirMysqlGtids *weir_mysql_gtids_copy (const WeirMysqlGtids *set);
void weir_mysql_gtids_free (WeirMysqlGtids *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirMysqlGtids, weir_mysql_gtids_free)

/* Returns: (transfer full) */
char *weir_mysql_gtids_format (const WeirMysqlGtids *set);
/* Appends MySQL's set as COM_BINLOG_DUMP_GTID takes it. */
void weir_mysql_gtids_encode (const WeirMysqlGtids *set, GByteArray *out);

/* Returns FALSE if the set has it already. */
gboolean weir_mysql_gtids_add (WeirMysqlGtids *set, const WeirMysqlGtid *gtid);
gboolean weir_mysql_gtids_contain (const WeirMysqlGtids *set, const WeirMysqlGtids *part);
guint64 weir_mysql_gtids_count (const WeirMysqlGtids *set);

void weir_mysql_append_number (GByteArray *out, guint64 number, guint size);
