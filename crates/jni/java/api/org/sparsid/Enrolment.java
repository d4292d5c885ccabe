package org.sparsid;

import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/** What became of the frames that were offered for a person. */
public final class Enrolment {
    private final int kept, wanted;
    private final String reason;

    /** Called by src/answers.rs. */
    private Enrolment(int kept, int wanted, String reason) {
        this.kept = kept;
        this.wanted = wanted;
        this.reason = reason;
    }

    /** How many of the frames were learned. */
    public int getKept() {
        return kept;
    }

    /** How many more views of the person would serve, in other poses or light. At 0, stop. */
    public int getWanted() {
        return wanted;
    }

    /** Why the last frame that was left out was, in English; or null if all were kept. */
    public @Nullable String getReason() {
        return reason;
    }

    @Override
    public @NotNull String toString() {
        return "kept " + kept + ", wants " + wanted + (reason == null ? "" : " (" + reason + ")");
    }
}
