import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;
import java.util.stream.IntStream;
import org.sparsid.Frame;
import org.sparsid.Recognizer;

/** The faces that tests/jvm/host.rs wrote: three sizes, then the pixels, person after person. */
final class Photos {
    final int each, width, height;
    private final ByteBuffer pixels;

    Photos(File folder) throws IOException {
        try (var file = FileChannel.open(new File(folder, "photos").toPath())) {
            var bytes = file.map(FileChannel.MapMode.READ_ONLY, 0, file.size()).load();
            each = bytes.getInt();
            width = bytes.getInt();
            height = bytes.getInt();
            pixels = bytes.slice();
        }
    }

    static String name(int person) {
        return "person-" + person;
    }

    /** A buffer whose position is the photo's first pixel. */
    ByteBuffer pixels(int person, int photo) {
        return pixels.duplicate().position((person * each + photo) * width * height);
    }

    /** With no box. */
    Frame whole(int person, int photo) {
        return new Frame(pixels(person, photo), width, height);
    }

    Frame frame(int person, int photo) {
        return whole(person, photo).withFace(0, 0, width, height);
    }

    List<Frame> frames(int person, int count) {
        return IntStream.range(0, count).mapToObj(photo -> frame(person, photo)).toList();
    }

    /** The first people, enrolled one by one with all of their first photos. */
    Recognizer group(int people, int count) {
        var recognizer = Recognizer.create();
        for (int person = 0; person < people; person++) {
            recognizer.enrollByForce(name(person), frames(person, count));
        }
        return recognizer;
    }
}
