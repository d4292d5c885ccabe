package org.sparsid;

import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/** Who a face is. */
public final class Identification {
    private static final Verdict[] VERDICTS = Verdict.values();

    private final String best;
    private final float score;
    private final Verdict verdict;

    /** Called by src/answers.rs. */
    private Identification(String best, float score, int verdict) {
        this.best = best;
        this.score = score;
        this.verdict = VERDICTS[verdict];
    }

    /** Whether the face is let in. */
    public boolean isAccepted() {
        return verdict == Verdict.ACCEPTED;
    }

    /** The member's name, or null if the face is not accepted. */
    public @Nullable String getLabel() {
        return isAccepted() ? best : null;
    }

    /** The member that it resembles most. A stranger has one too, so never unlock on this. */
    public @NotNull String getBest() {
        return best;
    }

    /** How like that member it is, less its likeness to other people, from 0 to 1. */
    public float getScore() {
        return score;
    }

    /** Why it is accepted or not. */
    public @NotNull Verdict getVerdict() {
        return verdict;
    }

    @Override
    public @NotNull String toString() {
        return verdict + " (best " + best + ", score " + score + ")";
    }
}
