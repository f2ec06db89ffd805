/* Data formats. An export has the options of them all, whichever is chosen. */
#include "streamsets-private.h"

/* StreamSets reads no cell as null unless it is told to, and weir needs some text for that. */
#define NO_NULL_TEXT "<null>"

static const char json_options[] = "json*";
static const char csv_options[] = "csv* parseNull nullConstant multiCharacter*";
static const char avro_options[] = "avro* schemaRegistryUrls* schemaLookupMode subject* schemaId "
                                   "includeSchema registerSchema basicAuth*";
static const char other_options[] =
    "text* *ustomDelimiter includeCustomDelimiterInTheText xml* xPath* includeFieldXpathAttributes "
    "outputFieldAttributes preserveRootElement logM* retainOriginalLine *ustomLogFormat regex "
    "fieldPathsToGroupName* grok* onParseError maxStackTraceLines proto* messageType isDelimited "
    "binary* datagramMode typesDbPath convertTime excludeInterval authFilePath netflow* "
    "*emplateCache* wholeFile* rateLimit verifyChecksum checksumAlgorithm "
    "includeChecksumInTheEvents "
    "fileNameEL excel* displayFormats filePatternInArchive";

static void
convert_json (WeirSdcStage *stage, gboolean reads)
{
  const char *mode = weir_sdc_take (stage, reads ? "jsonContent" : "jsonMode");

  /* `json` reads both arrays and objects that follow each other. */
  weir_draft_set (stage->draft, "format",
                  reads || g_strcmp0 (mode, "ARRAY_OBJECTS") == 0 ? "json" : "jsonl");
}

static void
convert_csv_header (WeirSdcStage *stage, gboolean reads)
{
  const char *header = weir_sdc_take (stage, "csvHeader"),
             *skipped = weir_sdc_take (stage, "csvSkipStartLines");

  if (g_strcmp0 (header, "WITH_HEADER") != 0)
    weir_draft_set_bare (stage->draft, "header", "false");
  if (g_strcmp0 (header, "WITH_HEADER") != 0 && reads)
    REFUSE ("StreamSets calls the columns 0, 1 and so on; list those names under \"columns\"%s",
            g_strcmp0 (header, "IGNORE_HEADER") == 0 ? ", and remove \"header\"" : "");
  if (weir_text_matches ("^[1-9][0-9]{0,8}$", skipped))
    weir_draft_set_bare (stage->draft, "header_row",
                         TEXT ("%" G_GINT64_FORMAT, g_ascii_strtoll (skipped, NULL, 10) + 1));
  else if (skipped != NULL && strcmp (skipped, "0") != 0)
    REFUSE ("csvSkipStartLines is no plain number; set \"header_row\"");
}

static void
convert_csv (WeirSdcStage *stage, gboolean reads)
{
  const char *kind = weir_sdc_take (stage, "csvFileFormat"),
             *own = weir_sdc_take (stage, "csvCustomDelimiter");
  const char *delimiter = weir_sdc_choose (stage, "=, CSV=, RFC4180=, EXCEL=, TDF=tab", kind);
  const char *null_text = weir_sdc_take (stage, "nullConstant");

  weir_draft_set (stage->draft, "format", "csv");
  if (g_strcmp0 (kind, "CUSTOM") == 0)
    {
      delimiter = own != NULL ? own : "|";
      weir_sdc_dismiss (stage, "csvCustomQuote=\" csvCustomEscape=\" csvQuoteMode=MINIMAL");
    }
  else
    weir_sdc_dismiss (stage, "csvCustom* csvEnableComments csvIgnoreEmptyLines csvQuoteMode");
  if (delimiter != NULL)
    weir_draft_set (stage->draft, "delimiter", delimiter);
  else
    REFUSE ("csvFileFormat is %s, for which weir has nothing", kind);

  convert_csv_header (stage, reads);
  if (reads)
    weir_draft_set (stage->draft, "null_text",
                    !weir_sdc_take_flag (stage, "parseNull", FALSE) ? NO_NULL_TEXT
                    : null_text != NULL                             ? null_text
                                                                    : "");
  if (weir_sdc_take_flag (stage, "csvReplaceNewLines", FALSE))
    weir_draft_comment (stage->draft,
                        "A line break in a cell is quoted, where StreamSets replaced it.");
  weir_sdc_dismiss (stage, "csvMaxObjectLen csvRecordType=LIST_MAP csvAllowExtraColumns=false "
                           "csvExtraColumnPrefix csvEnableComments=false csvCommentMarker "
                           "csvIgnoreEmptyLines=true csvReplaceNewLinesString multiCharacter*");
}

static void
convert_avro (WeirSdcStage *stage, gboolean reads)
{
  static const WeirSdcRule rules[] = {
    { "avroCompression", "avro_codec", "NULL=none DEFLATE= SNAPPY=snappy" },
    { 0 },
  };
  const char *source = weir_sdc_take (stage, "avroSchemaSource"),
             *schema = weir_sdc_take (stage, "avroSchema");
  const char *registry = weir_sdc_take_list (stage, "schemaRegistryUrls")[0];

  weir_draft_set (stage->draft, "format", "avro");
  weir_sdc_apply (stage, "", rules);
  if (g_strcmp0 (source, "REGISTRY") == 0 && registry != NULL && strchr (registry, '@') == NULL)
    {
      weir_draft_set (stage->draft, "schema_registry", registry);
      weir_sdc_dismiss (stage, "schemaLookupMode=AUTO includeSchema");
    }
  else if (source != NULL && !weir_text_matches ("^(INLINE|SOURCE)$", source))
    REFUSE ("avroSchemaSource is %s; set \"avro_schema\" or \"schema_registry\"", source);
  else
    weir_sdc_dismiss (stage, "schemaLookupMode subject* schemaId basicAuth* includeSchema=true");
  if (schema != NULL && (source == NULL || strcmp (source, "INLINE") == 0))
    weir_draft_set (stage->draft, "avro_schema", schema);
  weir_sdc_dismiss (stage, "registerSchema=false avroSkipUnionIndex");
}

static const struct
{
  const char *name, *extension, *options;
  void (*convert) (WeirSdcStage *stage, gboolean reads);
} formats[] = {
  { "JSON", "json", json_options, convert_json },
  { "DELIMITED", "csv", csv_options, convert_csv },
  { "AVRO", "avro", avro_options, convert_avro },
};

const char *
weir_sdc_convert_format (WeirSdcStage *stage, gboolean reads)
{
  const char *name = weir_sdc_take (stage, "dataFormat"), *extension = NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    if (g_strcmp0 (name, formats[i].name) == 0)
      {
        formats[i].convert (stage, reads);
        extension = formats[i].extension;
      }
  for (gsize i = 0; i < G_N_ELEMENTS (formats); i++)
    if (g_strcmp0 (name, formats[i].name) != 0)
      weir_sdc_dismiss (stage, formats[i].options);
  weir_sdc_dismiss (stage, other_options);
  weir_sdc_dismiss (stage, "jsonMaxObjectLen charset=UTF-8 removeCtrlChars=false compression=NONE");
  if (extension != NULL)
    return extension;

  weir_draft_set (stage->draft, "format", "changes");
  REFUSE ("weir lacks the data format %s; \"changes\" is its own for whole records",
          name != NULL ? name : "(none)");
  return "jsonl";
}
