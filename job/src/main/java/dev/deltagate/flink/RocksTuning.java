package dev.deltagate.flink;

import java.util.Collection;
import org.apache.flink.state.rocksdb.RocksDBOptionsFactory;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompactionOptionsUniversal;
import org.rocksdb.DBOptions;

/**
 * Each checkpoint writes a small file whose keys overlap all others. Leveled compaction would
 * rewrite all that lies below after every few of them. Universal compaction merges small files with
 * each other, and rewrites the rest only once they have grown as large.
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
    CompactionOptionsUniversal universal = new CompactionOptionsUniversal();
    toClose.add(universal);
    return options
        .setCompactionOptionsUniversal(
            universal.setMaxSizeAmplificationPercent(100).setSizeRatio(50))
        .setLevel0FileNumCompactionTrigger(8)
        .setLevel0SlowdownWritesTrigger(40)
        .setLevel0StopWritesTrigger(60);
  }
}
