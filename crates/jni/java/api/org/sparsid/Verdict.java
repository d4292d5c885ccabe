package org.sparsid;

/** Whether a face is let in, and if not, why. */
public enum Verdict {
    // src/answers.rs counts on this order.

    /** It is the best match. */
    ACCEPTED,
    /** It is too unlike every member. */
    UNKNOWN,
    /** It is about as like a second member as like the best, or its frames show two people. */
    AMBIGUOUS,
    /** The frame is blank, saturated or noise. */
    BLANK,
    /** It is a member, but not the one that it was claimed to be. */
    SOMEONE_ELSE,
    /** The model detects faces, and found none. */
    NO_FACE,
    /** A member left a {@link Watch} without turning their head, as a photo of them would. */
    NOT_LIVE,
}
