package dev.deltagate.testing;

import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.rpc.AddressResolution;
import org.apache.flink.runtime.rpc.RpcSystem;

/**
 * Flink's RPC system, loaded once for all embedded runs of the tests' JVM. Each would otherwise
 * unpack it and load it under a class loader of its own, which takes seconds.
 */
public final class SharedRpcSystem implements RpcSystem {
  private static final RpcSystem LOADED = RpcSystem.load();

  static {
    Runtime.getRuntime().addShutdownHook(new Thread(LOADED::close));
  }

  @Override
  public RpcServiceBuilder localServiceBuilder(Configuration settings) {
    return LOADED.localServiceBuilder(settings);
  }

  @Override
  public RpcServiceBuilder remoteServiceBuilder(
      Configuration settings, String address, String ports) {
    return LOADED.remoteServiceBuilder(settings, address, ports);
  }

  @Override
  public String getRpcUrl(
      String host, int port, String endpoint, AddressResolution resolution, Configuration settings)
      throws UnknownHostException {
    return LOADED.getRpcUrl(host, port, endpoint, resolution, settings);
  }

  @Override
  public InetSocketAddress getInetSocketAddressFromRpcUrl(String url) throws Exception {
    return LOADED.getInetSocketAddressFromRpcUrl(url);
  }

  @Override
  public long getMaximumMessageSizeInBytes(Configuration settings) {
    return LOADED.getMaximumMessageSizeInBytes(settings);
  }
}
