package weir;

/** A failure in C, with its message. Given back to C, it is that failure again. */
public final class WeirException extends RuntimeException {
    private static final long serialVersionUID = 1;

    // As in weir/error.h.
    static final int EINVAL = -22, ETYPE = -4097, ECLOSED = -4100, EPROTOCOL = -4104;

    private final int code;

    /** A failure with {@code code}, which must be negative. */
    public WeirException(int code, String message) {
        super(message);
        if (code >= 0) throw new IllegalArgumentException("an error's code must be negative");
        this.code = code;
    }

    /** A negated {@code errno} value, one of weir/error.h, or one of the program's own. */
    public int code() {
        return code;
    }
}
