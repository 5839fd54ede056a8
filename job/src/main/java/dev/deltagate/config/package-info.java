/** What a user asks for: the pipeline file, read and validated without touching anything. */
package dev.deltagate.config;
