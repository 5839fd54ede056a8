package dev.deltagate.sink;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * The certificates by which a sink verifies its server.
 *
 * @param file a PEM file, or null for those that the JVM trusts
 */
public record TrustedCertificates(@Nullable String file) implements Serializable {
  /** Reads {@code ca-file}. It is refused without TLS, where it would protect nothing. */
  public static TrustedCertificates from(Settings settings, boolean usesTls) {
    if (settings.has("ca-file") && !usesTls) {
      throw settings.error(
          "ca-file",
          "is set, and the url does not use TLS",
          "change the url's scheme, or remove it");
    }
    return new TrustedCertificates(settings.path("ca-file").map(Path::toString).orElse(null));
  }

  public SSLContext context() {
    try {
      if (file == null) {
        return SSLContext.getDefault();
      }
      TrustManagerFactory trust =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      trust.init(read(Path.of(file)));
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, trust.getTrustManagers(), null);
      return context;
    } catch (IOException | GeneralSecurityException e) {
      throw DeltagateException.invalid(
          "cannot read the certificates in " + file,
          "ca-file must be a PEM file that is readable on every machine that runs the job");
    }
  }

  private static KeyStore read(Path pem) throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    try (InputStream in = Files.newInputStream(pem)) {
      for (Certificate each : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        store.setCertificateEntry("certificate " + store.size(), each);
      }
    }
    if (store.size() == 0) {
      throw new IOException("the file is empty");
    }
    return store;
  }

  /** Throws if the error says that the server's certificate is not trusted. */
  public static void requireTrusted(Throwable error) {
    if (ExceptionUtils.indexOfType(error, java.security.cert.CertificateException.class) >= 0) {
      throw DeltagateException.invalid(
          "the server's certificate is not trusted: "
              + Reason.of(ExceptionUtils.getRootCause(error)),
          "give its authority's certificate as ca-file, and use a host name that the certificate has");
    }
  }
}
