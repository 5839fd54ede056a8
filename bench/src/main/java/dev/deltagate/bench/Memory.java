package dev.deltagate.bench;

/** How a contender divides the memory that each is given, between the heap and RocksDB. */
record Memory(int heapMegabytes, int managedMegabytes) {
  static final Memory DELTAGATE = new Memory(2048, 256);

  /** Deltagate caches state in a third of its heap, so Flink SQL's RocksDB gets that third. */
  static final Memory FLINK_SQL_ON_ROCKSDB = DELTAGATE.withManaged(256 + 2048 / 3);

  static final Memory FLINK_SQL_ON_THE_HEAP = DELTAGATE.withManaged(0);

  static final String MANAGED_OPTION = "taskmanager.memory.managed.size";

  private Memory withManaged(int megabytes) {
    return new Memory(heapMegabytes + managedMegabytes - megabytes, megabytes);
  }

  /** The share of one of several processes. */
  Memory dividedBy(int processes) {
    return new Memory(heapMegabytes / processes, managedMegabytes / processes);
  }

  /** The value for {@link #MANAGED_OPTION}. */
  String managedSize() {
    return managedMegabytes + "mb";
  }
}
