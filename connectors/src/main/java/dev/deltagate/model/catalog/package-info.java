/**
 * A source's tables, views and types, as the SQL compiler sees them. Each kind of source implements
 * {@link dev.deltagate.model.catalog.Catalog}.
 */
package dev.deltagate.model.catalog;
