import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Scanner;
import org.sparsid.Frame;
import org.sparsid.Recognizer;

/** The Java side of benches/jvm.rs: {@code Costs FOLDER time|enrol|load|enrol-sface|load-sface}. */
public final class Costs {
    public static void main(String[] arguments) throws IOException {
        var folder = new File(arguments[0]);
        var model = new File(folder, "rust.sparsid");
        if (arguments[1].equals("time")) {
            time(Recognizer.load(model), Files.readAllBytes(new File(folder, "plane").toPath()));
            return;
        }
        var photos = new Photos(folder);
        if (arguments[1].endsWith("sface")) {
            withNetworks(photos, new File(folder, "sface.sparsid"), arguments[1].startsWith("load"));
            return;
        }
        // This program's own classes are loaded first. The library's code and filters do count.
        photos.frames(0, 20);
        Photos.name(0);
        kilobytes("VmRSS");
        long before = kilobytes("VmRSS");
        try (var gallery = arguments[1].equals("load") ? Recognizer.load(model) : photos.group(10, 20)) {
            for (int person = 0; person < 10; person++) {
                if (!gallery.verify(photos.frame(person, 0), Photos.name(person)).isAccepted()) {
                    throw new AssertionError("a member was refused");
                }
            }
            System.out.println((kilobytes("VmRSS") - before) + " " + (kilobytes("VmHWM") - before));
        }
    }

    /** What the gallery adds to a process whose networks have been loaded and run. */
    private static void withNetworks(Photos photos, File model, boolean loads) throws IOException {
        var models = new File(System.getenv("SPARSID_MODELS"));
        var yunet = new File(models, "face_detection_yunet_2023mar.onnx");
        try (var gallery = Recognizer.create(yunet, new File(models, "face_recognition_sface_2021dec_int8bq.onnx"))) {
            gallery.enroll(Photos.name(0), photos.whole(0, 0));
            kilobytes("VmRSS");
            long before = kilobytes("VmRSS");
            for (int person = 0; person < 10 && !loads; person++) {
                gallery.enrollByForce(Photos.name(person), photos.frames(person, 20));
            }
            try (var full = loads ? Recognizer.load(model) : gallery) {
                if (full.getPhotos().size() < 200) {
                    throw new AssertionError("photos were left out");
                }
                System.out.println((kilobytes("VmRSS") - before) + " " + (kilobytes("VmHWM") - before));
                full.save(model);
            }
        }
    }

    /** Reads "calls width height degrees left top right bottom", and prints "nanoseconds score". */
    private static void time(Recognizer recognizer, byte[] pixels) {
        var plane = ByteBuffer.allocateDirect(pixels.length).put(pixels).flip();
        for (var requests = new Scanner(System.in); requests.hasNext(); ) {
            int[] n = new int[8];
            Arrays.setAll(n, i -> requests.nextInt());
            float score = 0;
            long start = System.nanoTime();
            for (int call = 0; call < n[0]; call++) {
                var frame = new Frame(plane, n[1], n[2], n[1], n[3]).withFace(n[4], n[5], n[6], n[7]);
                score = recognizer.identify(frame).getScore();
            }
            System.out.println((System.nanoTime() - start) + " " + score);
        }
    }

    private static long kilobytes(String field) throws IOException {
        var status = Files.readString(Path.of("/proc/self/status"));
        return new Scanner(status.substring(status.indexOf(field) + field.length() + 1)).nextLong();
    }
}
