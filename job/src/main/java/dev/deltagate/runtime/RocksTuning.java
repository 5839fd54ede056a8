package dev.deltagate.runtime;

import java.util.Collection;
import org.apache.flink.state.rocksdb.RocksDBOptionsFactory;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;

/**
 * Each checkpoint writes a small file whose keys overlap all others. RocksDB's default would
 * rewrite the level below after every four of them; bloom filters make it cheap to wait longer.
 */
public final class RocksTuning implements RocksDBOptionsFactory {
  private static final long serialVersionUID = 1L;

  @Override
  public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> toClose) {
    return options.setAllowConcurrentMemtableWrite(false);
  }

  @Override
  public ColumnFamilyOptions createColumnOptions(
      ColumnFamilyOptions options, Collection<AutoCloseable> toClose) {
    return options
        .setLevel0FileNumCompactionTrigger(12)
        .setLevel0SlowdownWritesTrigger(40)
        .setLevel0StopWritesTrigger(60);
  }
}
