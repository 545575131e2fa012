package app;

import org.junit.runner.RunWith;
import org.robolectric.RobolectricTestRunner;
import org.robolectric.annotation.Config;

/** Each API level has a class loader of its own, which loads the native library again. */
@RunWith(RobolectricTestRunner.class)
@Config(sdk = {33, 34}, manifest = Config.NONE)
public class RobolectricTest extends LocalTest {}
