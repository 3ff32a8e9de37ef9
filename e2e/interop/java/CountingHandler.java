import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import step.grid.agent.handler.MessageHandler;
import step.grid.agent.tokenpool.AgentTokenWrapper;
import step.grid.io.*;

/** What Step's Java agent downloads and runs in these checks: it counts the calls of its session. */
public class CountingHandler implements MessageHandler {
  public OutputMessage handle(AgentTokenWrapper token, InputMessage message) {
    var session = token.getTokenReservationSession();
    int count = session.get("count") == null ? 1 : (int) session.get("count") + 1;
    session.put("count", count);
    var output = new OutputMessage();
    output.setPayload(JsonNodeFactory.instance.objectNode().put("count", count));
    return output;
  }

  public void close() {}
}
