package dev.deltagate.engine.state;

/** How a cached entry differs from what the backend has for its key. */
enum EntryState {
  /** The backend has the same value, or like the entry has none. */
  CLEAN,
  /** The backend has no value. If the entry loses its own before a flush, nothing is written. */
  NEW,
  /** The backend has an older value, which a flush replaces or removes. */
  CHANGED,
  /** The value outgrew the entry and is now elsewhere. This one only takes up room. */
  MOVED
}
