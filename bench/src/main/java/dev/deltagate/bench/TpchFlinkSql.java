package dev.deltagate.bench;

/**
 * The TPC-H queries as Flink SQL runs them best. The most selective joins come first, and tables
 * that do not change are joined with each other before they meet one that does. An {@code ORDER BY}
 * without a {@code LIMIT} is left out, since a stream has no use for it and Flink refuses it.
 */
final class TpchFlinkSql {
  private TpchFlinkSql() {}

  static String query(int number) {
    return switch (number) {
      case 3 ->
          """
          SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
          FROM customer
          JOIN orders ON c_custkey = o_custkey
          JOIN lineitem ON l_orderkey = o_orderkey
          WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
          GROUP BY l_orderkey, o_orderdate, o_shippriority
          ORDER BY revenue DESC, o_orderdate LIMIT 10
          """;
      case 5 ->
          """
          SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
          FROM region
          JOIN nation ON n_regionkey = r_regionkey
          JOIN customer ON c_nationkey = n_nationkey
          JOIN orders ON c_custkey = o_custkey
          JOIN lineitem ON l_orderkey = o_orderkey
          JOIN supplier ON l_suppkey = s_suppkey AND c_nationkey = s_nationkey
          WHERE r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
          GROUP BY n_name
          """;
      case 9 ->
          """
          SELECT n_name, extract(YEAR FROM o_orderdate) AS o_year,
            sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity) AS sum_profit
          FROM part
          JOIN partsupp ON ps_partkey = p_partkey
          JOIN supplier ON s_suppkey = ps_suppkey
          JOIN nation ON s_nationkey = n_nationkey
          JOIN lineitem ON ps_partkey = l_partkey AND ps_suppkey = l_suppkey
          JOIN orders ON o_orderkey = l_orderkey
          WHERE p_name LIKE '%green%'
          GROUP BY n_name, extract(YEAR FROM o_orderdate)
          """;
      case 13 ->
          """
          SELECT c_count, count(*) AS custdist
          FROM (
            SELECT c_custkey, count(o_orderkey) AS c_count
            FROM customer
            LEFT JOIN orders ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
            GROUP BY c_custkey)
          GROUP BY c_count
          """;
      case 18 ->
          """
          SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
          FROM (SELECT l_orderkey AS large_order FROM lineitem GROUP BY l_orderkey HAVING sum(l_quantity) > 300)
          JOIN orders ON o_orderkey = large_order
          JOIN customer ON c_custkey = o_custkey
          JOIN lineitem ON o_orderkey = l_orderkey
          GROUP BY c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice
          ORDER BY o_totalprice DESC, o_orderdate LIMIT 100
          """;
      default -> throw new IllegalArgumentException("there is no Flink SQL for query " + number);
    };
  }
}
