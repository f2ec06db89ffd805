/* The `kafka` destination. A record is planned as messages, each is stamped, and all are sent
 * through one idempotent producer, which a commit waits for. */
#pragma once

#include "codec.h"
#include "connection.h"
#include "stamp.h"

typedef enum
{
  WEIR_KAFKA_BY_TABLE,
  WEIR_KAFKA_BY_KEY,
} WeirKafkaPartitioning;

typedef enum
{
  WEIR_KAFKA_TRUNCATE_APPLY,
  WEIR_KAFKA_TRUNCATE_IGNORE,
  WEIR_KAFKA_TRUNCATE_STOP,
  WEIR_KAFKA_TRUNCATE_IF_ORDERED,
} WeirKafkaTruncates;

typedef struct
{
  WeirKafkaCluster cluster;
  WeirKafkaCodecConfig codec;
  WeirExpression *topic, *key, *partition;
  GPtrArray *headers;
  WeirKafkaPartitioning partition_by;
  gint64 partition_count, partitioning_version;
  gboolean tombstones;
  WeirKafkaTruncates on_truncate;
} WeirKafkaTargetConfig;

typedef struct
{
  const char *name;
  WeirSpan value;
} WeirKafkaHeader;

typedef struct
{
  const char *topic;
  WeirSpan key, value; /* The data of a null one is NULL. */
  gint64 partition;    /* Or -1 for the one that @hashed falls in. */
  WeirSpan hashed;
  const WeirKafkaHeader *headers;
  guint n_headers;
  WeirKafkaHeader other_key; /* May have no name. */
  gboolean is_echo;
} WeirKafkaOutgoing;

/* A delete, its tombstone and an insert. */
#define WEIR_KAFKA_MAX_MESSAGES 3

/* One record's messages. They last until the next is planned. */
typedef struct
{
  WeirKafkaOutgoing messages[WEIR_KAFKA_MAX_MESSAGES];
  guint count;
} WeirKafkaPlan;

extern const WeirStageDescriptor weir_kafka_destination;

/* plan.c */
typedef struct WeirKafkaPlanner WeirKafkaPlanner;

WeirKafkaPlanner *weir_kafka_planner_new (WeirContext *context, GError **error);
void weir_kafka_planner_free (WeirKafkaPlanner *planner);
/* With @is_covered, a copy that was sent before has the record's result already. */
gboolean weir_kafka_plan (WeirKafkaPlanner *planner, const WeirRecord *record, gboolean is_covered,
                          WeirArena *arena, WeirKafkaPlan *plan, GError **error);
/* Whether the table's records stay in one partition, in a format that weir's workers read. */
gboolean weir_kafka_keeps_whole (const WeirKafkaPlanner *planner, const WeirTable *table);

/* spread.c: text that is the same for keys which a database may take for one. */
WeirSpan weir_kafka_fold_key (const WeirRecord *record, WeirArena *arena, GString *out);

/* How a topic's messages were spread. */
typedef struct
{
  guint64 count;           /* Of its partitions that were used. */
  guint64 scheme, version; /* A hash of the options that choose one, and partitioning_version. */
} WeirKafkaSpread;

/* Sets @spread for a topic of @n_partitions, given the @earlier one or NULL. */
gboolean weir_kafka_choose_spread (WeirContext *context, const char *topic, gint32 n_partitions,
                                   const WeirKafkaSpread *earlier, WeirKafkaSpread *spread,
                                   GError **error);

/* ledger.c: what the destination remembers from run to run. */
typedef struct
{
  WeirContext *context;
  guint64 producer, run;
  gboolean was_reset;
  GHashTable *spreads; /* By topic. */
  GHashTable *feeds, *by_table;
  gboolean has_news;
} WeirKafkaLedger;

/* Counts a new run. */
gboolean weir_kafka_ledger_open (WeirKafkaLedger *ledger, WeirContext *context, GError **error);
void weir_kafka_ledger_clear (WeirKafkaLedger *ledger);
/* In `commit`. */
void weir_kafka_ledger_store (WeirKafkaLedger *ledger);
gboolean weir_kafka_ledger_reset (WeirContext *context, GError **error);
/* Sets @count to the number of the topic's partitions to hash over. */
gboolean weir_kafka_ledger_spread (WeirKafkaLedger *ledger, const char *topic, gint32 n_partitions,
                                   gint32 *count, GError **error);
/* Returns whether records of another source table have been sent under this record's name. */
gboolean weir_kafka_ledger_note_feed (WeirKafkaLedger *ledger, const WeirRecord *record);
guint64 weir_kafka_hash_table (const WeirTable *table);

/* stamper.c */
typedef struct WeirKafkaStamper WeirKafkaStamper;

WeirKafkaStamper *weir_kafka_stamper_new (const WeirKafkaLedger *ledger);
void weir_kafka_stamper_free (WeirKafkaStamper *stamper);
/* Call it for every record, sent or not. Returns whether it is the first of its transaction. */
gboolean weir_kafka_stamper_advance (WeirKafkaStamper *stamper, const WeirRecord *record,
                                     WeirArena *arena);
/* For that record's next message. It lasts until the next call, and may have no data. */
WeirSpan weir_kafka_stamper_stamp (WeirKafkaStamper *stamper, gboolean is_echo);

/* producer.c */
typedef struct WeirKafkaProducer WeirKafkaProducer;

const WeirKafkaProperty *weir_kafka_list_producer_properties (WeirContext *context,
                                                              WeirArena *arena);
/* @ledger is NULL for one that only checks. */
WeirKafkaProducer *weir_kafka_producer_new (WeirContext *context, WeirKafkaLedger *ledger,
                                            GError **error);
void weir_kafka_producer_free (WeirKafkaProducer *producer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (WeirKafkaProducer, weir_kafka_producer_free)
/* Does not have the topic created. */
gboolean weir_kafka_producer_has_topic (WeirKafkaProducer *producer, const char *topic,
                                        gboolean *has, GError **error);
gboolean weir_kafka_producer_send (WeirKafkaProducer *producer, const WeirKafkaOutgoing *message,
                                   WeirSpan stamp, GError **error);
/* Takes the delivery reports that have come; or waits for all, if it is to @flush. */
gboolean weir_kafka_producer_attend (WeirKafkaProducer *producer, gboolean flush, GError **error);
