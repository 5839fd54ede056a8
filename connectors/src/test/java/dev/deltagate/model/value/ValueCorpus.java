package dev.deltagate.model.value;

import java.util.List;

/** Text for each type, as people and servers write it. */
final class ValueCorpus {
  static final String SETUP =
      """
      CREATE EXTENSION citext;
      CREATE EXTENSION hstore;
      CREATE TYPE tide AS ENUM ('low', 'rising', 'high');
      CREATE TYPE reading AS (level numeric, note text, times date[]);
      """;

  static final SqlType TIDE = SqlType.enumOf("tide", List.of("low", "rising", "high"));
  static final SqlType READING =
      SqlType.compositeOf(
          "reading",
          List.of("level", "note", "times"),
          List.of(SqlType.NUMERIC, SqlType.TEXT, SqlType.arrayOf(SqlType.DATE)));

  private static final String MOMENTS =
      "2031-02-03|2028-02-29 23:59:59.999999|1969-12-31T23:59:59.5Z|0001-01-01 00:00|0044-03-15 12:00:00+01 BC|1582-10-10|10000-01-01 01:02:03.04"
          + "|2031-06-01 10:00:00-03:30|1900-01-01 00:00:00+00:09:21|2031-03-30 02:30 Europe/Paris|2031-10-26 02:30 Europe/Paris|20310203|2031/2/3 4:05 pm"
          + "|Feb 3, 2031|3 February 2031 24:00:00|4714-11-24 00:00:00 BC|294276-12-31 23:59:59|epoch|infinity|-infinity";
  private static final String DOCUMENTS =
      "null|true|false|0|-0|1.0|1.00|10|-1.5e3|1E-7|\"\"|\"1.0\"|\"a\\\"\\\\\\/\\b\\u0001\\u00e9\\ud83d\\ude42\"|[]|{}|[null]|[[]]|[1.50, [2, \"x.0\"], {}]|[1.5,[2,\"x.0\"],{}]"
          + "|{\"b\": 1, \"aa\": 2, \"é\": 3, \"b\": 4}|{\n \"a\" :\t{\"z\": [true]}\r\n}|{\"a\": 1}|{\"b\": 0}";

  private ValueCorpus() {}

  /** A type, and texts that are valid for it. */
  record Texts(SqlType type, List<String> texts) {
    @Override
    public String toString() {
      return type.name();
    }
  }

  static List<Texts> all() {
    return List.of(
        of(SqlType.BOOL, "t|f|TRUE| no |on|of|1|y"),
        of(SqlType.INT2, "0|-32768|32767| +7 "),
        of(SqlType.INT4, "-2147483648|2147483647|007|-1|237|238|255|256|-256|-257"),
        of(
            SqlType.INT8,
            "-9223372036854775808|9223372036854775807|999999999999999999|-4294967296|72057594037927936"),
        of(
            SqlType.NUMERIC,
            "0|0.000|-0.0|1|1.0|1.00|10|100.01|0.1|0.11|0.099|-1|-1.5|-1.55|-10|.5|5.|1e5|1.5E-3|-99999999999999.99|123456789012345678901234567890.000000001|NaN|Infinity|-inf"),
        of(
            SqlType.FLOAT4,
            "0|-0|0.1|1e-45|1.17549435e-38|3.4028235e38|100000|1e6|16777216|33554448|1.0e-4|9.9e-5|-2.5|NaN|Infinity|-Infinity"),
        of(
            SqlType.FLOAT8,
            "0|-0|0.1|2e-3|5e-324|1e-323|1.7976931348623157e308|1e14|1e15|1e23|2e23|9007199254740993|0.30000000000000004|-1e-5|nan|inf|-Infinity"),
        of(SqlType.TEXT, "|a|A|a |ab|\1|a\1|\"q\" \\ /|line\nbreak\t\177|é|ｚ|🙂|null"),
        of(SqlType.BPCHAR, "|a|a  |a\t|b"),
        of(SqlType.CITEXT, "a|A|Ab|aB|b|_"),
        of(SqlType.BYTEA, "|\\x|\\x00|\\x0000|\\x01|\\x0100|\\xFF 0a|ab\\\\\\001é"),
        of(
            SqlType.UUID,
            "0b5f7c1e-63d2-4a89-9f10-2c7e55aa01ff|{0B5F7C1E63D24A899F102C7E55AA01FF}|f000-0000-0000-0000-0000-0000-0000-0000"),
        of(SqlType.DATE, MOMENTS + "|5874897-12-31"),
        of(SqlType.TIMESTAMP, MOMENTS),
        of(SqlType.TIMESTAMPTZ, MOMENTS),
        of(
            SqlType.TIME,
            "00:00|24:00:00|1:02:03.000040|23:59:59.9999999|12:00 am|11:59:60|10:00+02"),
        of(
            SqlType.INTERVAL,
            "0|1 day|24 hours|1 mon|30 days|-1 day|1 year 2 mons -3 days +04:05:06.7|-1 years -1 mons +1 day -00:00:00.000001|@ 1.5 weeks 3 min ago|1-6|2 03:00|1.25 years|P1Y2M3W4DT5H6M7.5S|2562047788:00:54.775807|178956970 years|90 s 5 ms"),
        of(SqlType.JSON, DOCUMENTS),
        of(SqlType.JSONB, DOCUMENTS),
        of(TIDE, "high|low|rising"),
        of(
            SqlType.arrayOf(SqlType.NUMERIC),
            "{}|{1}|{1.0}|{NULL}|{1,NULL}| { 1 , \"2\" } |{{1,2}}|{{1},{2}}|[0:1]={1,2}|[-1:0][2:2]={{1},{NaN}}"),
        of(
            SqlType.arrayOf(SqlType.TEXT),
            "{\"\"}|{a b,\"c,d\",\"NULL\",null,\\NULL}|{\"q\\\"\\\\\",\"{}\",é}|{a}|{a,\"\"}"),
        of(SqlType.arrayOf(SqlType.TIMESTAMPTZ), "{\"2031-02-03 04:05+01\",infinity}"),
        of(
            SqlType.arrayOf(SqlType.JSONB),
            "{\"{\\\"a\\\": 1.0}\",\"null\"}|{\"{\\\"a\\\":1}\",NULL}"),
        of(
            READING,
            "(,,)|(1.0,\"\",{})|(1,\"\",{})|(2,\"a \"\"b\"\", \\\\\",\"{2031-02-03,NULL}\")|(2, x ,)"),
        of(SqlType.arrayOf(READING), "{\"(1,a,{})\",NULL}|{\"(,,)\"}"),
        of(SqlType.named("hstore"), "|\"a\"=>\"1\"|\"a\"=>NULL, \"b\\\"\"=>\"x\\\\, y\""),
        of(SqlType.named("tstzrange"), "empty|[\"2031-02-03 00:00:00+00\",)"));
  }

  private static Texts of(SqlType type, String texts) {
    return new Texts(type, List.of(texts.split("\\|", -1)));
  }
}
