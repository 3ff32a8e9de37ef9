import com.fasterxml.jackson.databind.*;
import java.io.*;
import java.util.*;
import java.util.regex.Pattern;
import step.grid.GridImpl;
import step.grid.client.*;
import step.grid.filemanager.FileVersionId;
import step.grid.security.SymmetricSecurityConfiguration;
import step.grid.tokenpool.Interest;

/**
 * Drives Step's grid client with one JSON command a line. Its arguments are a port, on which it starts Step's grid, or
 * the URL of another grid, and then the secret if there is one.
 */
public class ClientDriver {
  static final ObjectMapper JSON = new ObjectMapper();
  static GridClient client;

  public static void main(String[] args) throws Exception {
    var gridSettings = new GridImpl.GridImplConfig();
    var clientSettings = new GridClientConfiguration();
    clientSettings.setNoMatchExistsTimeout(30_000);
    if (args.length > 1) {
      gridSettings.setSecurity(new SymmetricSecurityConfiguration(args[1]));
      clientSettings.setGridSecurity(new SymmetricSecurityConfiguration(args[1]));
    }
    if (args[0].startsWith("http")) {
      client = new RemoteGridClientImpl(clientSettings, args[0], clientSettings.getGridSecurity());
    } else {
      var grid = new GridImpl(new File("served"), Integer.parseInt(args[0]), gridSettings);
      grid.start();
      client = new LocalGridClientImpl(clientSettings, grid);
    }
    System.out.println("ready");
    var lines = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = lines.readLine()) != null; ) {
      JsonNode command = JSON.readTree(line);
      new Thread(() -> answer(command)).start();
    }
  }

  static void answer(JsonNode command) {
    var answer = JSON.createObjectNode();
    try {
      answer.set("value", JSON.valueToTree(run(command)));
    } catch (Exception error) {
      answer.put("error", error.toString());
    }
    System.out.println("answer " + command.get("id") + " " + answer);
  }

  static Object run(JsonNode command) throws Exception {
    String token = command.path("token").asText();
    switch (command.get("do").asText()) {
      case "register":
        return client.registerFile(new File(command.get("file").asText()), true).getVersionId();
      case "select":
        var type = new Interest(Pattern.compile(command.get("type").asText()), true);
        return client.getTokenHandle(Map.of(), Map.of("$agenttype", type), command.get("reserve").asBoolean()).getToken();
      case "call":
        var handlerPackage = JSON.treeToValue(command.get("handlerPackage"), FileVersionId.class);
        return client.call(token, command.get("payload"), command.get("handler").asText(), handlerPackage, new HashMap<>(), command.get("callTimeout").asInt());
      case "interrupt":
        client.interruptTokenExecution(token);
        return true;
      case "return":
        client.returnTokenHandle(token);
        return true;
      default:
        return client.getTokens().stream().map(each -> each.getState()).toList();
    }
  }
}
