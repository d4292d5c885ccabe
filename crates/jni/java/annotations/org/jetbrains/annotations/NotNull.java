package org.jetbrains.annotations;

/** Kotlin knows this annotation by its name. It is declared for the compiler, and not shipped. */
public @interface NotNull {}
