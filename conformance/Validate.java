import com.pixelmed.dicom.AttributeList;
import com.pixelmed.validate.DicomSRValidator;

/** PixelMed's validator on several reports. Its own command compiles the templates again for each. */
public class Validate {
    public static void main(String[] paths) throws Exception {
        DicomSRValidator validator = new DicomSRValidator();
        for (String path : paths) {
            AttributeList report = new AttributeList();
            report.read(path);
            System.out.println(validator.validate(report));
        }
    }
}
