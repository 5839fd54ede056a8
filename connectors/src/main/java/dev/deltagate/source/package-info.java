/**
 * What all sources share: how one is configured, checked, and asked for the changes of some tables.
 * A source knows tables and columns, but no query.
 */
package dev.deltagate.source;
